"""A real OpenID Connect provider, Glewlwyd, on loopback."""

import secrets
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import requests
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.servers import free_port, program, serving

PASSWORD = "only-for-the-tests"
SCHEMA = Path("/usr/share/dbconfig-common/data/glewlwyd/install/sqlite3")
MODULES = {
    "user_module": "user",
    "client_module": "client",
    "user_auth_scheme_module": "scheme",
    "plugin_module": "plugin",
}
TYPES = {".html": "text/html", ".js": "application/javascript", ".css": "text/css", ".json": "application/json"}


@contextmanager
def provider(folder, dashboard, users):
    """Yields the text of a sign-in.toml for the dashboard at that address. Each user's password is PASSWORD."""
    command, port, client_secret = program("glewlwyd"), free_port(), secrets.token_hex()
    address, callback = f"http://127.0.0.1:{port}", f"{dashboard}/oauth2callback"
    shutil.copytree(
        "/usr/share/glewlwyd/webapp",
        folder / "pages",
        ignore=shutil.ignore_patterns("config.json"),
    )
    shutil.copy("/usr/share/glewlwyd/templates/config.json", folder / "pages" / "config.json")
    with closing(sqlite3.connect(folder / "rows")) as database:
        database.executescript(SCHEMA.read_text())
    types = ",".join(f'{{extension="{suffix}"; mime_type="{kind}"}}' for suffix, kind in TYPES.items())
    settings = [
        f'port={port}; bind_address="127.0.0.1"; external_url="{address}"; login_url="login.html"; api_prefix="api"',
        f'static_files_path="{folder}/pages/"; static_files_mime_types=({types}); log_mode="console"; cookie_secure=0',
        f'admin_scope="g_admin"; profile_scope="g_profile"; database={{type="sqlite3"; path="{folder}/rows"}}',
        *(f'{name}_path="/usr/lib/glewlwyd/{place}"' for name, place in MODULES.items()),
    ]
    (folder / "settings").write_text("\n".join(settings))
    with serving([command, "-c", folder / "settings"], port, folder / "log"), requests.Session() as admin:
        client = {"client_id": "spinetrace", "name": "Spinetrace", "confidential": True, "password": client_secret}
        client |= {"redirect_uri": [callback], "authorization_type": ["code"], "scope": []}
        for path, content in (
            # The account that a new Glewlwyd database comes with.
            ("auth", {"username": "admin", "password": "password"}),
            (
                "mod/plugin",
                {"module": "oidc", "name": "oidc", "display_name": "OIDC", "parameters": _protocol(address)},
            ),
            ("client", client | {"token_endpoint_auth_method": ["client_secret_basic"]}),
            *(("user", {"username": user, "name": user, "password": PASSWORD, "scope": ["openid"]}) for user in users),
        ):
            answer = admin.post(f"{address}/api/{path}/", json=content, timeout=60)
            assert answer.ok, (path, answer.text)
        yield (
            f'[auth]\nredirect_uri = "{callback}"\ncookie_secret = "{secrets.token_hex()}"\nclient_id = "spinetrace"\n'
            f'client_secret = "{client_secret}"\nclient_kwargs = {{ scope = "openid", prompt = "login" }}\n'
            f'server_metadata_url = "{address}/api/oidc/.well-known/openid-configuration"\n'
        )


def sign_in(page, user):
    page.get_by_role("button", name="Sign in").click()
    page.locator("#username").fill(user)
    page.locator("#password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Continue").click()


def _protocol(address):
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    return {
        "iss": f"{address}/api/oidc",
        "jwt-type": "rsa",
        "jwt-key-size": "256",
        "key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode(),
        "cert": key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo).decode(),
        "jwks-show": True,
        "name-claim": "mandatory",
        "allowed-scope": ["openid"],
        **{f"{kind}-duration": 600 for kind in ("access-token", "refresh-token", "code")},
        **{
            f"auth-type-{kind}-enabled": kind == "code"
            for kind in ("code", "token", "none", "password", "client", "refresh")
        },
    }
