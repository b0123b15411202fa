"""Renders the Helm chart with real helm, and stands in for the kubelet that would mount it."""

import shutil
import subprocess

import yaml

from tests.support.programs import ROOT, program

CHART = ROOT / "deploy/helm/migscaler"
NAMESPACE = "kube-system"


def helm(*words, values, namespace=NAMESPACE):
    command = [program("helm"), *words, CHART, "--namespace", namespace, "--values", "-"]
    text = yaml.safe_dump({"image": "migscaler:test", **values})
    return subprocess.run(command, input=text, capture_output=True, text=True)


def render(values, namespace=NAMESPACE):
    result = helm("template", "migscaler", values=values, namespace=namespace)
    assert result.returncode == 0, result.stderr
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def create(cluster, item, *, dry_run):
    """Raises unless the API server takes the object, unknown fields counting as errors."""
    version, kind, namespace = item["apiVersion"], item["kind"], item["metadata"].get("namespace")
    plural = kind.lower().replace("policy", "policie") + "s"
    path = f"/{'api' if version == 'v1' else 'apis'}/{version}"
    path += f"/namespaces/{namespace}/{plural}" if namespace else f"/{plural}"
    return cluster.request("POST", f"{path}?fieldValidation=Strict" + "&dryRun=All" * dry_run, item)


def grant(cluster, objects, kubeconfig):
    """Create the accounts and roles, and write a kubeconfig for the last Deployment's account."""
    for item in objects:
        if "Role" in item["kind"] or item["kind"] == "ServiceAccount":
            create(cluster, item, dry_run=False)
    deployment = of_kind(objects, "Deployment")[-1]
    name = deployment["spec"]["template"]["spec"]["serviceAccountName"]
    account = f"/api/v1/namespaces/{deployment['metadata']['namespace']}/serviceaccounts/{name}"
    token = cluster.request("POST", f"{account}/token", {"spec": {}})["status"]["token"]
    cluster.write_kubeconfig(kubeconfig, token)


def mount(objects, name, root, tls):
    """Lay out a container's volumes under `root`, and return its arguments with paths moved there.

    Each secret that a Certificate of the chart would fill is filled from the set in `tls`.
    """
    pods = [each["spec"]["template"]["spec"] for each in of_kind(objects, "Deployment")]
    ((pod, container),) = [(p, c) for p in pods for c in p["containers"] if c["name"] == name]
    volumes = {each["name"]: each for each in pod["volumes"]}
    maps = {each["metadata"]["name"]: each["data"] for each in of_kind(objects, "ConfigMap")}
    secrets = {each["spec"]["secretName"]: each["spec"] for each in of_kind(objects, "Certificate")}
    for each in container["volumeMounts"]:
        volume, directory = volumes[each["name"]], root / each["mountPath"].lstrip("/")
        directory.mkdir(parents=True)
        if "configMap" in volume:
            for file, text in maps[volume["configMap"]["name"]].items():
                (directory / file).write_text(text.replace(" /etc/", f" {root}/etc/"))
        elif "secret" in volume:
            role = secrets[volume["secret"]["secretName"]]["usages"][-1].removesuffix(" auth")
            shutil.copy(tls / f"{role}.crt", directory / "tls.crt")
            shutil.copy(tls / f"{role}.key", directory / "tls.key")
            shutil.copy(tls / "ca.crt", directory)
    return [each.replace("=/etc/", f"={root}/etc/") for each in container["args"]]
