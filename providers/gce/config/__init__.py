"""The settings of the Compute Engine provider, from our configuration and from gce.conf."""
