"""Sees the cluster's Nodes, so that no machine is bought or deleted on a wrong guess about them.

    client, watch   the Kubernetes client, which the signals use too
    kubeconfig      its address and credentials; `plugins` runs an `exec` block
    errors          its failures
    supervisor      what it needs of the thread that runs it
    session         the connections of the server and of commands
    view, nodes     a current copy of every Node, cut down to what is used
    outline         one reading of the Nodes, for `migscaler init`
    objects         a Pod and a Node, as `migscaler why` and `migscaler cost` read them

Whose machine is it, and may it go? This part also works without a view:

    sources         the Nodes, from the view and from the autoscaler's calls
    machines        reads machines' addresses
    matching        which Node is which machine's; `owners` remembers that
    strays          the Nodes that are nobody's
    evidence        what is known of each machine, and since when
    standings       which groups are not ours
    proof           the one function that allows a deletion
    tie_findings    where machines and Nodes cannot be tied together
    membership      owns those, and guards each change

What will its next node be?

    learning        what a group's Ready nodes agree on
    templates       the predicted node, corrected by that
    labels          the labels that migscaler adds to nodes and templates
    findings        where a template and its Nodes disagree
    reconciler      puts those together for each group

Writing:

    store           keeps what was learned in a ConfigMap, and `purchases` too
    writer          the only code that changes a Node
    jobs            runs the store's and the writer's calls in the background
    controller      runs it all, when there is a view

Importing `client` loads lightkube, so this package imports nothing until it is needed.
"""
