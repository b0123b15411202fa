"""Kubernetes' own syntax and arithmetic: labels, quantities, pod requests, the Node. No I/O."""
