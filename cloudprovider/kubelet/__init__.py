"""How a kubelet is set up, and what that leaves of a machine for pods. Everything here is pure.

Each source of settings becomes a `Layer`, and `layers.merge` puts them in order. `formats` reads
the kubelet's own two, `boot` the data that a VM boots from, and `overrides` the user's blocks. To
add a source, write a function that returns a layer, and give that layer its place in the merge.
"""
