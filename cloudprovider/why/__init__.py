"""Answers `migscaler why`, from the status document and a few Kubernetes objects. No I/O.

    pod, node, group    one for each question
    answer              what an answer is made of
    autoscaler          what the autoscaler's status ConfigMap says
    scheduling          what keeps a pod off a node

It explains what migscaler knows, and names what it does not judge.
"""
