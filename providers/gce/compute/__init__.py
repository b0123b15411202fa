"""The edge towards Google. Its libraries' types and errors go no further than this package.

Importing `client` costs over a second and 150 MB, so nothing is re-exported here.
"""
