"""Sees the cluster's Nodes, so that no machine is bought or deleted on a wrong guess about them.

    client, watch   the Kubernetes client, which the signals use too
    kubeconfig      its address and credentials; `plugins` runs an `exec` block
    throttling      its waits after a 429
    errors          its failures
    supervisor      what it needs of the thread that runs it
    session         the connections of the server and of commands
    view, nodes     a current copy of every Node, cut down to what is used
    matching        which Node is which machine's
    outline         one reading of the Nodes, for `migscaler init`
    objects         a Pod and a Node, as `migscaler why` and `migscaler cost` read them
    learning        what a group's Ready nodes agree on
    templates       the predicted node, corrected by that
    labels          the labels that migscaler adds to nodes and templates
    findings        where a group and its Nodes disagree
    reconciler      puts those together for each group
    store           keeps what was learned in a ConfigMap
    writer          the only code that changes a Node
    jobs            runs the store's and the writer's calls in the background
    controller      runs it all

Importing `client` loads lightkube, so this package imports nothing until it is needed.
"""
