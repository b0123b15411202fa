"""Sees the cluster's Nodes, so that no machine is bought or deleted on a wrong guess about them.

The client, which signals and commands use too, is `client`, `watch` and `kubeconfig`. `view` keeps
a copy of every Node, and of what the waiting `pods` need.

Whose machine is it, and may it go? `membership` answers, with or without a view. It holds the
`sources` against the machines by `matching`, keeps the `evidence`, and asks for `proof`.

What will a group's next node be? `reconciler` answers, from `learning`, `templates` and `labels`.
Where there are `doubts`, `trials` proposes to buy one VM and see.

Can a node be replaced? `replacing` shows the planner the `hosts`, with what stops their `draining`.

`controller` runs it all when there is a view. Its `jobs` write to the `store`, and make the
`writes` to Nodes.

Importing `client` loads lightkube, so this package imports nothing until it is needed.
"""
