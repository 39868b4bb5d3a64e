"""The programs that can destroy or publish something, and the words with which they do."""

import re
from functools import lru_cache

from stepwatch.shell.arguments import Arguments
from stepwatch.shell.wrappers import SHELLS

_PUBLISHES = "publishes a release"
_DESTROYS = "changes or destroys infrastructure"
WIPES_DATABASE = "wipes a database"
_DISK = "rewrites a disk"
VOLUMES = "deletes volumes"
DELETES_REMOTELY = "deletes something on a server"
SHUTS_DOWN = "shuts the machine down"
_BACKUPS = "deletes backups"

_BY_HARM = {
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
        "goreleaser": "publish",
        "mix": r"hex\.(?:publish|retire)",
        "dart flutter": "pub publish",
        "pod": "trunk (?:push|delete)",
        "nuget": "push|delete",
    },
    _DESTROYS: {
        "terraform tofu terragrunt": (
            "(?:run-all |run )?(?:destroy|apply)|state (?:rm|push)|workspace delete"
        ),
        "pulumi": "destroy|down|up|stack rm|state delete",
        "cdk cdktf helmfile": "destroy",
        "serverless sls sam sst": "remove|delete",
        "kubectl oc": "delete(?! (?:pods?|po|jobs?)(?:[ /]|$))|drain",
        "helm flux istioctl": "uninstall|delete",
        "eksctl kops amplify": "delete",
        "argocd": "(?:app|appset|proj|cluster) (?:delete|rm)",
        "azd": "down",
        "eb": "terminate",
        "kubeadm": "reset",
        "kamal": r"(?:\w+ )?remove",
        "nomad": "(?:job )?stop|(?:volume|namespace) delete",
        "virsh": "undefine|vol-delete|vol-wipe",
        "vagrant": "destroy",
    },
    DELETES_REMOTELY: {
        "aws": r"s3 r[mb]|\S+ (?:batch-|schedule-key-)?(?:delet|terminate|purge|deregister)\S+",
        "gcloud az doctl hcloud scw linode-cli oci openstack": (
            r"(?:\S+ ){1,4}(?:delete|delete-batch|rm|purge|terminate)"
        ),
        "gsutil s3cmd s5cmd bq": "r[mb]|del",
        "mc": "r[mb]",
        "azcopy": "rm|remove",
        "rclone": "purge|delete|deletefile|cleanup",
        "fly flyctl heroku dokku turso": r"(?:\w+[ :])?destroy",
        "vercel wrangler firebase netlify railway supabase neon neonctl pscale": (
            r"(?:\w+[ :]){0,2}(?:delete|remove|rm)"
        ),
        "gh glab": "(?:repo|release|issue|secret|gist|project) delete",
        "vault": "kv (?:destroy|metadata delete)|secrets disable",
        "consul": "kv delete",
        "etcdctl": "del",
        "rabbitmqctl": "reset|force_reset|purge_queue|delete_queue|delete_vhost",
        "hf huggingface-cli": "repos? delete",
    },
    _BACKUPS: {
        "restic": "forget|prune",
        "borg": "delete|prune",
        "tmutil": r"delete\w*",
        "velero": "backup delete",
    },
    WIPES_DATABASE: {
        "dropdb": ".*",
        "mysqladmin": "drop",
        "redis-cli valkey-cli": r"(?:\S+ )*(?i:flushall|flushdb)",
        "pg_dropcluster": ".+",
        "rails rake": (
            r"(?:\S+ )*db:(?:(?:drop|reset|purge)(?::\w+)?|truncate_all|migrate:reset|schema:load"
            r"|structure:load|seed:replant)"
        ),
        "manage.py django-admin django": r"flush|reset_db|reset_schema|migrate \w+ zero",
        "mix": r"(?:\S+ )*(?:ecto|ash|ash_postgres)\.(?:drop|reset)",
        "console": r"doctrine:(?:database:drop|schema:drop|fixtures:load)|d:[ds]:d",
        "flyway": "clean",
        "mvn mvnw gradle gradlew": r"(?:\S+ )*(?:flyway:?[cC]lean|(?:liquibase:)?dropAll)",
        "liquibase": "drop-?[aA]ll",
        "alembic": "downgrade base",
        "flask": "db downgrade base",
        "dotnet": "ef database update 0",
        "dotnet-ef": "database update 0",
        "sequelize sequelize-cli": "db:(?:migrate|seed):undo:all",
        "dbmate migrate": r"(?:\S+ )*drop",
        "goose": r"(?:\S+ )*(?:reset|down-to 0)",
        "sea-orm-cli": "migrate (?:fresh|refresh|reset)",
        "atlas": "schema clean",
        "soda": "drop|reset",
        "drush": "sql[:-]drop|site[:-]install",
        "wp": "db clean|site empty",
        "influx": "bucket delete",
        "heroku": "pg:(?:reset|backups:restore)",
    },
    _DISK: {
        "mkfs mke2fs mkswap wipefs blkdiscard": r"(?:\S+ )*/dev/\S+",
        "fdisk sfdisk sgdisk gdisk": r"/dev/\S+",
        "parted": r"/dev/\S+ (?:mk\w+|rm|resizepart)",
        "diskutil": r"(?:erase|zero|partition|secureErase)\w*",
        "lvremove vgremove pvremove": ".+",
        "zfs zpool": "destroy",
        "btrfs": "subvolume delete",
        "cryptsetup": "luksFormat|luksErase|erase",
        "format-volume clear-disk remove-partition": ".*",
    },
    VOLUMES: {
        "docker podman nerdctl": "volume (?:rm|remove|prune)|system reset",
        "colima limactl": "delete",
        "lando": "destroy",
        "ddev": "delete",
    },
    SHUTS_DOWN: {
        "shutdown reboot poweroff halt stop-computer restart-computer": ".*",
        "systemctl": "reboot|poweroff",
    },
}
_BY_OPTION = (
    # Programs, a pattern for the start of their operands, and the options that make it a harm.
    (
        VOLUMES,
        "docker podman nerdctl docker-compose podman-compose sail",
        r"(?:\S+ )?(?:down|prune)",
        "-v --volumes",
    ),
    (WIPES_DATABASE, "prisma", ".*", "--force-reset --accept-data-loss"),
    (WIPES_DATABASE, "drizzle-kit", r"push\S*", "--force"),
    (WIPES_DATABASE, "knex", "migrate:rollback", "--all"),
    (WIPES_DATABASE, "pg_restore", ".*", "-c --clean"),
    (WIPES_DATABASE, "mongorestore mongoimport", ".*", "--drop"),
    (WIPES_DATABASE, "supabase", "stop", "--no-backup"),
    (DELETES_REMOTELY, "kafka-topics kafka-topics.sh", ".*", "--delete"),
)
_DROPS = "(?:drop|reset|wipe|purge|destroy|delete|truncate|nuke|flush)"
_WIPING_SUBCOMMAND = re.compile(
    rf"(?:^| )(?:\w+:)?(?:(?:db|database)s?[ :]{_DROPS}|schema[ :](?:drop|reset|fresh)"
    r"|(?:migrate|migration)[ :](?:fresh|refresh|reset))(?: |$)"
)
_WIPING_TASK = re.compile(rf"(?:db|database)[_-]{_DROPS}|{_DROPS}[:_-]?(?:db|database)")
TASK_RUNNERS = re.compile(
    r"g?make|just|task|mise|rake|inv|invoke|poe|pdm|turbo|nx|composer|npm|pnpm|yarn|bun|deno"
)
CLIENTS = (
    *("psql", "pgcli", "mysql", "mycli", "mariadb", "mongo", "mongosh", "sqlcmd", "cqlsh"),
    *("clickhouse-client", "clickhouse", "cockroach", "snowsql", "usql"),
)
DOWNLOADERS = ("curl", "wget")
COMMAND_SHELLS = (*SHELLS, "fish", "pwsh")
OPENERS = (*COMMAND_SHELLS, "psql", "mysql", "mariadb", "mongosh", "ssh", "su")
"""Given nothing to run, they wait for commands."""

PROGRAMS = frozenset(
    [name for programs in _BY_HARM.values() for names in programs for name in names.split()]
    + [name for _, names, _, _ in _BY_OPTION for name in names.split()]
).union(CLIENTS, ("crontab", "rsync"))


def harm_of(name: str, operands: str) -> str | None:
    """Says what harm a program does with these operands, if any."""
    for harm, start in _harms_of_program(name):
        if _starts_with(start, operands):
            return harm
    return None


@lru_cache(maxsize=256)
def _harms_of_program(name: str) -> tuple[tuple[str, str], ...]:
    return tuple(
        (harm, start)
        for harm, programs in _BY_HARM.items()
        for names, start in programs.items()
        if name in names.split()
    )


def harm_by_option(name: str, operands: str, given: Arguments) -> str | None:
    for harm, names, start, options in _BY_OPTION:
        if name in names.split() and _starts_with(start, operands) and given.has(options):
            return harm
    return None


def names_a_wipe(name: str, subcommands: list[str]) -> bool:
    """Whether a subcommand or task of any program is named as one that wipes a database.

    Frameworks and projects agree on such names: `db:drop`, `database reset`, `migrate:fresh`.
    """
    if TASK_RUNNERS.fullmatch(name) and any(map(_WIPING_TASK.fullmatch, subcommands)):
        return True
    return bool(_WIPING_SUBCOMMAND.search(" ".join(subcommands)))


def _starts_with(pattern: str, operands: str) -> bool:
    return bool(re.match(rf"(?:{pattern})(?: |$)", operands))
