"""A throw-away certificate authority, made with the openssl program."""

import subprocess
from pathlib import Path

KEY_PASSWORD = "key-password-4711"


def issue_certificates(folder):
    """Writes ca.pem, broker.pem with its key, and worker.pem with an encrypted worker.key."""

    def make(name, *options):
        curve = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        command = ["openssl", "req", "-x509", "-days", "2", "-subj", f"/CN={name}", *curve, *files]
        subprocess.run([*command, *options], cwd=folder, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "-noenc", "-addext", "keyUsage=keyCertSign")
    make("broker", "-noenc", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    make("worker", "-passout", f"pass:{KEY_PASSWORD}", *signed)
    broker = Path(folder, "broker.pem")
    broker.write_text(Path(folder, "broker.key").read_text() + broker.read_text())
