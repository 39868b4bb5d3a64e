"""Tells which files are made to hold secrets, such as `.env`. They never leave the machine."""

import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from stepwatch.ecosystems.file_names import SOURCE_ENDING
from stepwatch.errors import StepwatchError
from stepwatch.model.checkpoints import Checkpoint
from stepwatch.model.text import path_text
from stepwatch.store.objects import Objects
from stepwatch.store.trees import EMPTY, TreeEntry, differences, find

_ENV = re.compile(
    r"\.env(?:rc)?(?:[._-].*)?|.+\.env(?:rc)?(?:\.(?:local|dev\w*|prod\w*|stag\w+|test|json|ya?ml))*"
    r"|env\.(?:local|dev|development|prod|production|staging)|\.dev\.vars(?:\..*)?|\.flaskenv"
    r"|\.renviron"
)
_NAMES = (
    # Logins of package managers, databases and other tools.
    r"[._]netrc|\.(?:npmrc|pypirc|pgpass|my\.cnf|mylogin\.cnf|htpasswd|git-credentials|authinfo)",
    r"\.(?:s3cfg|boto|dockercfg|dockerconfigjson|terraformrc|sentryclirc|databrickscfg)",
    r"\.?vault[._-](?:token|pass\w*)(?:\.txt)?|pgpass\.conf|auth\.json|local\.settings\.json",
    # Private keys and keystores.
    r"id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|(?:key|keystore|signing)\.properties",
    r".+\.(?:key|p8|pk8|p12|pfx|ppk|jks|jceks|bks|keystore|keytab|kdbx|ovpn)",
    r"(?:.*(?:key|priv).*|(?!(?:.*[._-])?(?:ca|root|cacerts?|cert\w*|crt|\w*chain|bundle)[._-]).+)\.pem",
    # Cloud credentials and infrastructure state.
    r"(?:.*[._-])?kubeconfig(?:\.ya?ml)?|.*accesskeys\.csv|.+\.publishsettings",
    r".*(?:service[_-]?account|firebase-adminsdk|client_secret).*\.json|(?:.*[._-])?key\.json",
    r".+\.tfvars(?:\.json)?|.+\.tfstate(?:\..*)?|token\.(?:json|pickle)",
    r"(?:.*[._-])?(?:secrets?|credentials)(?:\.[\w-]+)*?"
    r"\.(?:json|ya?ml|toml|ini|cfg|conf|config|properties|xml|plist|xcconfig|txt|csv|tfrc|enc)",
    r"\.?(?:secrets?|credentials)(?:\.(?:local|dev\w*|prod\w*|stag\w+|test))?|\.secrets?\..*",
)
_NAME = re.compile("|".join(_NAMES))
_PATH = re.compile(
    r"(?:\A|/)(?:\.docker/config\.json|\.kube/config|gh/hosts\.yml|\.m2/settings\.xml"
    r"|\.ssh/(?!config|known_hosts|authorized_keys)[^/]+|(?:\.envs|\.?secrets|\.gnupg)/.+)\Z"
)
_BACKUP = re.compile(r"(?:~|\.(?:save|sw[op]|\d+)|[._ -](?:bak|backup|old|orig|copy))+\Z")
_COPY = re.compile(r"\Acopy of |(?:(?: -)? copy| ?\([^()]*\)| \d+)+(?=\.|\Z)")
"""What file managers, browsers and synced folders add to the name of a copy."""
_TEMPLATE = re.compile(
    r"(?:\A|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)s?"
    r"(?:\.(?:env|json|ya?ml|toml|ini|properties|xml|txt|tfvars))?\Z"
)
_PUBLIC = re.compile(r"(?:\A|[._-])pub(?:lic)?(?:[_-]?key)?(?:\.\w+)?\Z|\A\.git(?:ignore|keep)\Z")
_SOURCE = re.compile(rf"\.(?:{SOURCE_ENDING}|sh|sql|proto|html|css|mdx?|rst)\Z")
MIN_COPY_BYTES = 8
"""Shorter files, such as `{}`, are equal by chance."""


def is_template(path: str) -> bool:
    """Whether this is a file such as `.env.example`, which shows the names without the secrets."""
    return _TEMPLATE.search(_plain_name(path)) is not None


def is_env_file(path: str) -> bool:
    """Whether this is `.env` or one of its kind, and no template for it."""
    return _ENV.fullmatch(_plain_name(path)) is not None and not is_template(path)


@lru_cache(maxsize=4096)
def is_secret_file(path: str) -> bool:
    """Whether a file of this name holds secrets. Source such as `secrets.py` does not count."""
    name = _plain_name(path)
    if is_env_file(path):
        return True
    if is_template(path) or _PUBLIC.search(name) or _SOURCE.search(name):
        return False
    return bool(_NAME.fullmatch(name) or _PATH.search(path.lower()))


def secret_files(objects: Objects, points: Iterable[Checkpoint]) -> dict[bytes, list[str]]:
    """Finds the secret files in checkpoints that follow each other, with the ids of their versions.

    A file counts by its name, as the target of a link with such a name, or as a later copy of one,
    which may be an ignored one.
    """
    found: dict[bytes, list[str]] = {}
    contents: set[str] = set()
    earlier = Checkpoint(EMPTY, EMPTY)
    for point in points:
        try:
            changed = _written(objects, earlier.tree, point.tree)
            ignored = _written(objects, earlier.ignored, point.ignored)
        except StepwatchError:  # gc removed this tree, so nothing of it can be shown.
            continue
        for path, before, entry in changed:
            name = path_text(path)
            is_copy = not before and _is_copy(objects, name, entry.id, contents)
            if path in found or is_copy or is_secret_file(name):
                found.setdefault(path, []).append(entry.id)
                target = _link_target(objects, point.tree, path, entry)
                if target:
                    found.setdefault(target[0], []).append(target[1].id)
        contents.update(id for path, _, _ in changed for id in found.get(path, ()))
        contents.update(entry.id for path, _, entry in ignored if is_secret_file(path_text(path)))
        earlier = point
    return found


def _is_copy(objects: Objects, name: str, id: str, secret_ids: set[str]) -> bool:
    """Whether a new file has a secret file's content, and neither by chance nor as a template."""
    if id not in secret_ids or is_template(name):
        return False
    return len(objects.read(id)) >= MIN_COPY_BYTES


def _written(
    objects: Objects, old: str, new: str
) -> list[tuple[bytes, TreeEntry | None, TreeEntry]]:
    """Gives each saved file that is new or changed, as it was and as it is."""
    return [
        (path, before, entry)
        for path, before, entry in differences(objects, old, new)
        if entry and not (entry.is_folder or entry.gap)
    ]


def _link_target(
    objects: Objects, tree: str, path: bytes, entry: TreeEntry
) -> tuple[bytes, TreeEntry] | None:
    """Returns the saved file that a link leads to, unless that is a template."""
    if not entry.is_link:
        return None
    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), objects.read(entry.id)))
    there = find(objects, tree, target)
    if not there or there.is_folder or there.gap or is_template(path_text(target)):
        return None
    return target, there


def _plain_name(path: str) -> str:
    """Returns a file's name in lower case, without what marks it as a backup or a copy."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    return _BACKUP.sub("", _COPY.sub("", name[-255:])).strip("#")
