"""Finds the API key for Weights & Biases, without importing it or asking its server."""

from __future__ import annotations

import configparser
import contextlib
import importlib
import netrc
import os
from urllib.parse import urlsplit

from tunewright.integration._tracking import logger

KEY_VARIABLE = "WANDB_API_KEY"
_HOOK_VARIABLE = "WANDB_SETUP_API_KEY_HOOK"
_KEYLESS_MODES = ("offline", "disabled", "dryrun")
_DEFAULT_HOSTS = ("api.forge.coreweave.com", "api.wandb.ai")


def is_keyless(mode: str | None) -> bool:
    """Whether W&B is offline or disabled. `mode` is the argument of `wandb.init`."""
    return (mode or os.environ.get("WANDB_MODE") or _setting("mode")) in _KEYLESS_MODES


def provide_key(api_key_file: str | None, api_key: str | None, mode: str | None) -> None:
    """Makes sure that W&B will find a key, by exporting one if need be."""
    if is_keyless(mode):
        return
    if api_key_file and api_key:
        raise ValueError("give W&B either api_key_file or api_key, not both")
    key = _read_key(api_key_file) if api_key_file else api_key
    if not key and (os.environ.get(KEY_VARIABLE) or _is_logged_in()):
        return
    key = key or _ask_hook()
    if not key:
        raise ValueError(
            f"W&B needs an API key: give api_key_file or api_key, set {KEY_VARIABLE}, run "
            "`wandb login`, or set WANDB_MODE=offline. A restored experiment has no stored key"
        )
    os.environ[KEY_VARIABLE] = key


def _read_key(path: str) -> str:
    with open(os.path.expanduser(path), encoding="utf-8-sig") as file:
        key = file.readline().strip()
    if not key:
        raise ValueError(f"the first line of the api_key_file {path} is empty")
    return key


def _is_logged_in() -> bool:
    if os.environ.get("WANDB_IDENTITY_TOKEN_FILE") or _setting("api_key"):
        return True
    server = os.environ.get("WANDB_BASE_URL") or _setting("base_url")
    hosts = (urlsplit(server).netloc,) if server else _DEFAULT_HOSTS
    try:
        logins = netrc.netrc(os.path.expanduser(os.environ.get("NETRC") or "~/.netrc"))
    except (OSError, ValueError, netrc.NetrcParseError):
        return False
    return any(login and login[2] for login in map(logins.authenticators, hosts))


def _setting(name: str) -> str | None:
    """From the files that the `wandb` command writes. The project's wins over the user's."""
    personal = os.environ.get("WANDB_CONFIG_DIR") or os.path.expanduser("~/.config/wandb")
    project = os.environ.get("WANDB_DIR") or "."
    folders = (personal, os.path.join(project, "wandb"), os.path.join(project, ".wandb"))
    settings = configparser.ConfigParser(interpolation=None)
    with contextlib.suppress(configparser.Error, ValueError):
        settings.read(os.path.join(folder, "settings") for folder in folders)
    return settings.get("default", name, fallback=None)


def _ask_hook() -> str | None:
    path = os.environ.get(_HOOK_VARIABLE)
    if not path:
        return None
    module, _, name = path.rpartition(".")
    try:
        key = getattr(importlib.import_module(module), name)()
    except Exception as error:
        # Only the type: the text of an error from a secret store may hold the secret.
        logger.warning("%s=%s raised %s", _HOOK_VARIABLE, path, type(error).__name__)
        return None
    return key if isinstance(key, str) else None
