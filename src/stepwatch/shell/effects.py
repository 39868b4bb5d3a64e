"""What one program changes beyond the files of the work tree."""

import re

from stepwatch.shell.arguments import operands, program_name, skip_options

_JAVASCRIPT = "install i ci add remove rm uninstall update upgrade link unlink publish unpublish"
_SYSTEM = "install reinstall remove uninstall purge autoremove upgrade dist-upgrade"
_CONDA = "install create remove uninstall update"
_CONTAINERS = (
    "run exec start stop restart kill rm rmi push pull build create up down prune tag commit load"
)
_INFRASTRUCTURE = "apply destroy import taint state:rm state:mv state:push"
_GITHUB = (
    "create merge close reopen edit comment review ready delete fork rename archive upload set"
    " run rerun cancel enable disable checkout"
)
_SUBCOMMANDS = {
    # A colon joins two words.
    "npm": _JAVASCRIPT,
    "pnpm": _JAVASCRIPT,
    "yarn": _JAVASCRIPT + " global:add global:remove npm:publish",
    "bun": _JAVASCRIPT,
    "pip": "install uninstall",
    "pipx": "install uninstall upgrade inject",
    "uv": "add remove sync publish pip:install pip:uninstall pip:sync tool:install tool:uninstall",
    "poetry": "add remove install update sync publish",
    "pdm": "add remove install update sync publish",
    "pipenv": "install uninstall update sync",
    "hatch": "publish",
    "flit": "install publish",
    "twine": "upload",
    "conda": _CONDA,
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "cargo": "install uninstall publish yank",
    "go": "install get",
    "gem": "install uninstall update push",
    "bundle": "install add update",
    "composer": "install require remove update",
    "mvn": "install deploy",
    "gradle": "publish",
    "gradlew": "publish",
    "apt": _SYSTEM,
    "apt-get": _SYSTEM,
    "dnf": _SYSTEM,
    "yum": _SYSTEM,
    "brew": _SYSTEM,
    "apk": "add del upgrade",
    "kubectl": "apply create delete replace patch edit scale set label annotate drain cordon exec"
    " run expose rollout:restart rollout:undo",
    "helm": "install upgrade uninstall delete rollback",
    "terraform": _INFRASTRUCTURE,
    "tofu": _INFRASTRUCTURE,
    "pulumi": "up destroy",
    "cdk": "deploy destroy",
    "fly": "deploy",
    "vercel": "deploy",
    "wrangler": "deploy",
    "firebase": "deploy",
    "aws": "s3:cp s3:mv s3:rm s3:sync s3:mb s3:rb cloudformation:deploy",
    "systemctl": "start stop restart enable disable",
    "alembic": "upgrade downgrade stamp",
    "flask": "db:upgrade db:downgrade",
    "manage.py": "migrate flush loaddata",
    "django-admin": "migrate flush loaddata",
    "prisma": "migrate:dev migrate:deploy migrate:reset db:push db:seed db:execute",
    "drizzle-kit": "push migrate",
    "flyway": "migrate clean",
    "liquibase": "update rollback",
    "diesel": "migration:run migration:revert migration:redo database:reset",
    "sqlx": "migrate:run migrate:revert",
    "supabase": "db:push db:reset",
}
PACKAGE_MANAGERS = frozenset({
    "npm", "pnpm", "yarn", "bun", "pip", "pipx", "uv", "poetry", "pdm", "pipenv", "flit", "conda",
    "mamba", "micromamba", "cargo", "go", "gem", "bundle", "composer", "mvn", "apt", "apt-get",
    "dnf", "yum", "brew", "apk",
})  # fmt: skip
_DATABASE_CLIENT = re.compile(
    r"psql|mysql|mariadb|sqlite3|mongo|mongosh|redis-cli|sqlcmd|createdb|dropdb|pg_restore"
)
_MIGRATORS = ("rails", "rake", "artisan", "mix", "knex", "sequelize", "sequelize-cli", "typeorm")
_MIGRATION = re.compile(
    r"(?:db:|ecto\.)(?:migrate|rollback|seed|reset|drop|create|setup)"
    r"|migrate(?::(?:latest|up|down|rollback|fresh|refresh|reset))?|migration:(?:run|revert)"
)
_GIT_ALWAYS = re.compile(
    r"commit|push|pull|merge|rebase|cherry-pick|revert|am|reset|switch|update-ref|filter-\w+"
)
_GIT_SUBCOMMANDS = {
    "worktree": "add remove move prune",
    "remote": "add remove rm rename set-url",
}
_GIT_LISTING = re.compile(
    r"-l|-n\d*|--(?:list|verify|(?:no-)?contains|(?:no-)?merged|points-at)(?:=.*)?"
)
_VALUED = (
    "-C -c -f -n -p -R -w -F -H --git-dir --work-tree --prefix --cwd --dir --filter --workspace"
    " --directory --project --file --repo --namespace --context --kubeconfig --profile --env-file"
)
_WRITING_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_CURL_DATA = re.compile(r"-[sSLkfiv]*[dFT].*|--(?:data(?:-\w+)?|form(?:-string)?|json|upload-file)")
_METHOD = re.compile(r"(?:^| )(?:-[sSLkfiv]*X ?|--(?:request|method)[ =])([A-Za-z]+)(?= |$)")
_REMOTE_PATH = re.compile(r"[\w.@$-]+:")
_CHANGE_NOTHING = frozenset({"--help", "--version", "--dry-run", "--dry-run=client"})
_VERSIONED_PIP = re.compile(r"pip[\d.]+")


def effect(words: list[str]) -> str | None:
    """Names what a program changes for good, such as "git push". None if nothing is known."""
    name, rest = program_name(words[0]), words[1:]
    if name in ("python", "php") and (script := skip_options(rest)):
        name, rest = program_name(script[0]), script[1:]
    if _CHANGE_NOTHING.intersection(rest):
        return None
    names = operands(rest, _VALUED)
    match name:
        case "git":
            return _git(skip_options(rest, _VALUED))
        case "gh" | "glab" if names[:1] != ["api"]:
            changes = len(names) > 1 and names[1] in _GITHUB.split()
            return f"{name} {names[0]} {names[1]}" if changes else None
        case "gh" | "glab" | "curl" | "wget" | "http" | "https" | "xh":
            return _request(name, rest)
        case "docker" | "podman" | "docker-compose":
            return _container(name, rest)
        case "scp" | "rsync":
            to = "".join(operands(rest, "-e --exclude --include")[-1:])
            return f"{name} to a host" if _REMOTE_PATH.match(to) else None
    return _by_subcommand("pip" if _VERSIONED_PIP.fullmatch(name) else name, names)


def _by_subcommand(name: str, names: list[str]) -> str | None:
    """Names the effect of a program whose first operands tell it."""
    if _DATABASE_CLIENT.fullmatch(name):
        return name
    if not names:
        return "yarn install" if name == "yarn" else None
    if name in ("ssh", "sftp"):
        return name
    if name in _MIGRATORS and _MIGRATION.fullmatch(names[0]):
        return f"{name} {names[0]}"
    for subcommand in _SUBCOMMANDS.get(name, "").split():
        path = subcommand.split(":")
        if names[: len(path)] == path:
            return f"{name} install" if path == ["i"] else " ".join([name, *path])
    return None


def _git(words: list[str]) -> str | None:
    if words and _changes_repo(words[0], words[1:]):
        return f"git {words[0]}"
    return None


def _changes_repo(verb: str, rest: list[str]) -> bool:
    """Whether a git command changes refs, settings or a remote, and not only files."""
    names = operands(rest, "--sort --format")
    match verb:
        case "stash":
            return names[:1] not in (["list"], ["show"])
        case "branch" | "tag":
            return bool(names) and not any(map(_GIT_LISTING.fullmatch, rest))
        case "checkout":
            return _checks_out_branch(rest, names)
        case "config":
            return len(names) > 1 and not any(word.lstrip("-").startswith("get") for word in rest)
        case "worktree" | "remote":
            return "".join(names[:1]) in _GIT_SUBCOMMANDS[verb].split()
        case "push":
            return "-n" not in rest
    return bool(_GIT_ALWAYS.fullmatch(verb))


def _checks_out_branch(rest: list[str], names: list[str]) -> bool:
    """Whether `git checkout` changes the branch. A lone name that is no file's is taken for one."""
    if {"-b", "-B", "--orphan"} & {*rest}:
        return True
    if not rest or "--" in rest or len(names) > 1:
        return False
    return not any(re.search(r"\.[a-z]*$", name) for name in names)


def _container(name: str, words: list[str]) -> str | None:
    path = operands(words, _VALUED)[:2]
    groups = ("compose", "container", "image", "volume", "network", "system", "buildx")
    if path and path[0] not in groups:
        path = path[:1]
    return " ".join([name, *path]) if path and path[-1] in _CONTAINERS.split() else None


def _request(name: str, words: list[str]) -> str | None:
    """Names an HTTP request that changes something on the server, such as "curl POST"."""
    method = _stated_method(name, words)
    if method is None and _sends_data(name, words):
        method = "POST"
    if method not in _WRITING_METHODS:
        return None
    if name in ("gh", "glab"):
        return f"{name} api {method}"
    return f"{name} {method}"


def _stated_method(name: str, words: list[str]) -> str | None:
    if name in ("http", "https", "xh"):
        first = "".join(operands(words)[:1]).upper()
        return first if first in (*_WRITING_METHODS, "GET", "HEAD") else None
    if named := _METHOD.search(" ".join(word for word in words if " " not in word)):
        return named[1].upper()
    if name == "curl" and {"-T", "--upload-file"} & {*words}:
        return "PUT"
    return None


def _sends_data(name: str, words: list[str]) -> bool:
    match name:
        case "curl":
            return any(map(_CURL_DATA.fullmatch, words)) and not {"-G", "--get"} & {*words}
        case "wget":
            return any(word.startswith(("--post-", "--body-")) for word in words)
        case "gh" | "glab" if "graphql" in words:  # Queries are posted too.
            return any("mutation" in word for word in words)
        case "gh" | "glab":
            return bool({"-f", "-F", "--field", "--raw-field", "--input"} & {*words})
    return any(re.match(r"[\w.\[\]-]+(?::?=(?!=)|@)", item) for item in operands(words)[1:])
