"""Leading someone back to the link that they opened, once they have signed in. Streamlit leads to the first page."""

from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection

COOKIE = "spinetrace_return"
KEPT_S = 1800
LOGIN_PATH = "/auth/login"
CALLBACK_PATH = "/oauth2callback"


def keep_or_follow_address(request: HTTPConnection, answer: MutableHeaders) -> None:
    """Keep the page's name and query in a cookie as a sign-in starts, and go there as it ends."""
    path = request.scope["path"]
    if path.endswith(LOGIN_PATH):
        left = urlsplit(request.headers.get("referer", ""))
        _set_cookie(answer, quote(f"{left.path.rpartition('/')[2]}?{left.query}", safe=""), KEPT_S)
    elif path.endswith(CALLBACK_PATH) and "location" in answer and COOKIE in request.cookies:
        page, _, query = unquote(request.cookies[COOKIE]).partition("?")
        # A page's name is one plain word, so no cookie can lead to another site.
        if page.isascii() and page.isalpha():
            answer["location"] += f"{page}?{quote(query, safe='=&%+')}"
        _set_cookie(answer, "", 0)


def _set_cookie(answer: MutableHeaders, value: str, age_s: int) -> None:
    answer.append("set-cookie", f"{COOKIE}={value}; Max-Age={age_s}; Path=/; HttpOnly; SameSite=Lax")
