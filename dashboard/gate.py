"""The checks that a request passes before Streamlit sees it."""

import asyncio
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit
from weakref import WeakValueDictionary

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import net_util

from analysis.workflows.site.network import NEEDS_SIGN_IN, is_loopback
from dashboard.connections import is_own_connection
from dashboard.return_address import keep_or_follow_address

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
UPLOAD_PATH = "/_stcore/upload_file/"
# The browser's code and the sign of life hold nothing of the store.
OPEN_PATHS = ("/static/", "/modules/", "/_stcore/health")
OTHER_ACCOUNT = "Without sign-in, Spinetrace serves only the account that started it. Set sign-in up to share it."
OTHER_SITE = "Spinetrace answers only its own pages."
NO_UPLOADS = "Only a clinician who is signed in can upload."

# Whether the user of each open browser tab may upload, by Streamlit's id for the tab.
upload_checks: WeakValueDictionary[str, Callable[[], bool]] = WeakValueDictionary()


def has_sign_in() -> bool:
    """Say whether the site has set sign-in up."""
    return st.secrets.load_if_toml_exists() and "auth" in st.secrets


class Gate:
    """Refuses other sites' pages, strangers' uploads and, without sign-in, everyone but the dashboard's owner."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer a request with a refusal, or pass it on."""
        if scope["type"] == "lifespan" or scope["path"].startswith(OPEN_PATHS):
            await self.app(scope, receive, send)
        elif (refusal := await asyncio.to_thread(refusal_of, HTTPConnection(scope))) is None:
            await self.app(scope, receive, partial(_send_answer, HTTPConnection(scope), send))
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse(refusal, HTTPStatus.FORBIDDEN)(scope, receive, send)


def refusal_of(request: HTTPConnection) -> str | None:
    """Say why a request is refused, if it is."""
    own_hosts = {request.headers.get("host")}
    if has_sign_in():
        own_hosts.add(urlsplit(st.secrets["auth"].get("redirect_uri", "")).netloc)
    # Streamlit itself trusts every port of localhost.
    if "origin" in request.headers and request.headers["origin"].partition("://")[2] not in own_hosts:
        return OTHER_SITE
    if has_sign_in():
        _, is_upload, tab_and_file = request.scope["path"].partition(UPLOAD_PATH)
        may_upload = upload_checks.get(tab_and_file.partition("/")[0])
        return NO_UPLOADS if is_upload and not (may_upload and may_upload()) else None
    if not is_loopback(st.get_option("server.address")) or any(name in request.headers for name in PROXY_HEADERS):
        return NEEDS_SIGN_IN
    return None if is_own_connection(request.scope["client"], request.scope["server"]) else OTHER_ACCOUNT


def keep_streamlit_offline() -> None:
    """Stop Streamlit from asking outside hosts for this machine's addresses, as it does to judge an origin."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


@asynccontextmanager
async def while_serving(_: object) -> AsyncIterator[None]:
    """Open the browser once the server listens, which Streamlit does only for an app with no middleware."""
    if not st.get_option("server.headless"):
        host = st.get_option("server.address")
        address = f"http://{host if host == '127.0.0.1' else 'localhost'}:{st.get_option('server.port')}"
        asyncio.get_running_loop().run_in_executor(None, webbrowser.open, address)
    yield


async def _send_answer(request: HTTPConnection, send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        # In a frame, another site could steal a click.
        headers["X-Frame-Options"] = "SAMEORIGIN"
        keep_or_follow_address(request, headers)
    await send(message)
