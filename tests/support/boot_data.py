"""Wraps text in the containers that boot data comes in."""

import base64
import gzip
import json
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText

import yaml

from cloudprovider.kubelet import boot


def read(text, item="startup-script"):
    return boot.read(text, item, is_script=item == "startup-script")


def labels(settings):
    return {key: label.value for key, label in settings.stated.labels.items()}


def taints(settings):
    return [str(taint.value) for taint in settings.stated.taints.values()]


def left_out(settings):
    """The warnings, but for those that only make it unsure, as a decoy in the data does."""
    return tuple(each for each in settings.stated.warnings if not each.text.startswith("unsure of"))


def b64(text):
    return base64.b64encode(text.encode()).decode()


def gz64(text):
    return base64.b64encode(gzip.compress(text.encode(), mtime=0)).decode()


def cloud_config(**keys):
    return "#cloud-config\n" + yaml.safe_dump(keys)


def ignition(version="3.4.0", files=(), units=(), **config):
    return json.dumps(
        {
            "ignition": {"version": version, "config": config},
            "storage": {"files": list(files)},
            "systemd": {"units": list(units)},
        }
    )


def multipart(*parts, charset="us-ascii"):
    """Each part is its subtype and its text."""
    message = MIMEMultipart(boundary="part")
    for subtype, text in parts:
        message.attach(MIMEText(text, subtype, charset))
    return message.as_string()
