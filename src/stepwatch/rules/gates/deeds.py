"""The programs that can destroy or publish something, and the words with which they do."""

import re

_PUBLISHES, _DESTROYS = "publishes a release", "changes or destroys infrastructure"
DATABASE, _DISK, VOLUMES = "wipes a database", "rewrites a disk", "deletes volumes"
DELETES = "deletes something on a server"

_BY_DEED = {
    # Programs, and a pattern for the start of their operands.
    _PUBLISHES: {
        "npm pnpm yarn bun lerna changeset": r"(?:npm )?(?:un)?publish|deprecate",
        "uv poetry pdm hatch flit maturin vsce ovsx jsr deno": "publish",
        "twine": "upload",
        "cargo": "publish|yank",
        "gem": "push|yank",
        "mvn mvnw": r"(?:\S+ )*(?:deploy|release:perform)",
        "gradle gradlew": r"(?:\S+ )*\S*\bpublish",
        "dotnet": "nuget (?:push|delete)",
        "docker podman": "(?:image )?push",
        "gh glab": "release create",
    },
    _DESTROYS: {
        "terraform tofu terragrunt": "(?:run-all )?(?:destroy|apply)|state (?:rm|push)",
        "pulumi": "destroy|up|stack rm",
        "cdk cdktf": "destroy",
        "serverless sls sam": "remove|delete",
        "kubectl oc": "delete(?! (?:pods?|po|jobs?)[ /])|drain",
        "helm": "uninstall|delete",
        "eksctl": "delete",
        "vagrant": "destroy",
    },
    DELETES: {
        "aws": r"s3 r[mb]|\S+ (?:delete|terminate|purge)-\S+",
        "gcloud az doctl": r"(?:\S+ ){1,4}(?:delete|rm)",
        "gsutil": "r[mb]",
        "rclone": "purge|delete",
        "fly flyctl heroku": r"(?:\w+[ :])?destroy",
        "vercel wrangler firebase netlify": r"(?:\w+[ :]){0,2}(?:delete|remove|rm)",
        "gh glab": "(?:repo|release|issue|secret|gist) delete",
    },
    DATABASE: {
        "dropdb": ".*",
        "mysqladmin": "drop",
        "redis-cli valkey-cli": r"(?:\S+ )*(?i:flushall|flushdb)",
        "prisma": "migrate reset",
        "supabase diesel sqlx": "(?:db|database) (?:reset|drop)",
        "rails rake": r"(?:\S+ )*db:(?:drop|reset|purge|truncate_all|migrate:reset)",
        "manage.py django-admin": "flush|reset_db",
        "artisan": "migrate:(?:fresh|reset|refresh)|db:wipe",
        "mix": r"ecto\.(?:drop|reset)",
        "flyway": "clean",
        "alembic": "downgrade base",
        "heroku": "pg:reset",
    },
    _DISK: {
        "mkfs mke2fs mkswap wipefs blkdiscard": r"(?:\S+ )*/dev/\S+",
        "fdisk sfdisk sgdisk gdisk": r"/dev/\S+",
        "parted": r"/dev/\S+ (?:mk\w+|rm|resizepart)",
        "diskutil": r"(?:erase|zero|partition|secureErase)\w*",
        "lvremove vgremove pvremove": ".+",
        "zfs zpool": "destroy",
    },
    VOLUMES: {"docker podman": "volume (?:rm|remove|prune)"},
    "shuts the machine down": {
        "shutdown reboot poweroff halt": ".*",
        "systemctl": "reboot|poweroff",
    },
}
CLIENTS = ("psql", "mysql", "mariadb", "mongo", "mongosh", "sqlcmd", "clickhouse-client", "cqlsh")
DOWNLOADERS = ("curl", "wget")

PROGRAMS = frozenset(
    [name for programs in _BY_DEED.values() for names in programs for name in names.split()]
).union(CLIENTS, ("docker-compose", "crontab", "rsync"))


def deed_of(name: str, operands: str) -> str | None:
    for deed, programs in _BY_DEED.items():
        for names, start in programs.items():
            if name in names.split() and re.match(rf"(?:{start})(?: |$)", operands):
                return deed
    return None
