"""Answers `migscaler why`, from the status document and some of Kubernetes' objects.

Only `sources` does I/O. With it, `subjects` finds the pod and `surroundings` what bears on that.
`pod`, `node` and `group` give the answers. Where something is not judged, they say so.
"""
