"""Tries the production code on a scratch MIG in a real project, and tests what it assumes.

`plan` says what is to be made. `cycle` makes it and drives it, `probes` asks what the server never
would, and `cleanup` removes it. All that they see goes into a `Report`, as answers from `checks`.
"""
