"""What the fleet costs.

`spending` adds the dollars up for the server's metrics. `breakdown` has the figures of
`migscaler cost`, for which `utilization` reads what pods request.
"""
