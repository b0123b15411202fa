"""The edge towards Google. Its libraries' types and errors go no further than this package.

Importing `client` costs most of a second and 100 MB, so nothing is re-exported here.
"""
