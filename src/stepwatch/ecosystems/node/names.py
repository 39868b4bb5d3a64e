"""What the files of a Node project are called."""

from stepwatch.ecosystems.names import Names

SCRIPT = r"\.[cm]?[jt]sx?$"
MANAGER_SETTINGS = r"(?:^|/)\.(?:npmrc|yarnrc(?:\.yml)?)$"
TOOL_SETTINGS = (
    r"(?:^|/)(?:(?:jest|vitest|mocha)(?:[.-][\w-]+)*[.-](?i:config|workspace|projects|preset|setup"
    r"|teardown|env)[\w.-]*\.(?:[cm]?[jt]sx?|json)|\.mocharc[\w.-]*|mocha\.opts|node\.config\.json"
    r"|(?i:setup[._-]?(?:tests?|jest|vitest)|tests?[._-]?setup|global[._-]?(?:setup|teardown))"
    r"\.[cm]?[jt]sx?"
    r"|\.(?:eslint|prettier|babel|nyc|c8|oxlint)rc(?:\.\w+)?|\.(?:eslint|prettier)ignore"
    r"|(?:eslint|prettier|babel|nyc|playwright)\.config\.\w+|biome\.jsonc?)$"
)


class NodeNames(Names):
    code = SCRIPT
    source_ending = "[cm]?[jt]sx?|vue|svelte"
    linters = "eslint|prettier|biome|tsc|vue-tsc|tsgo|xo|oxlint|stylelint|svelte-check"
    testers = "jest|mocha"
    scripts = r"\.[cm]?[jt]s$"
    interpreters = ("node", "tsx", "deno")

    test_files = rf"(?:(?:^|/)test(?:-[^/]+)?|[._-](?:test|spec)){SCRIPT}"
    test_support = rf"\.(?:test-d|spec-d|cy){SCRIPT}|(?:^|/)__mocks__/|\.snapshot$"
    setup_files = f"{TOOL_SETTINGS}|{MANAGER_SETTINGS}"
    lint_settings = (
        r"(?:^|/)(?:[jt]sconfig(?:\.[\w-]+)*\.json|\.(?:eslint|oxlint)rc(?:\.\w+)?"
        r"|eslint\.config\.\w+|biome\.jsonc?)$"
    )
    task_files = ("package.json",)

    project_files = ("package.json",)
    manifests = r"package\.json|package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml"
    dependency_folders = ("node_modules", ".yarn/cache", ".yarn/unplugged")
    package_folders = ("node_modules",)
    output_folders = ("bower_components",)
    ignored_folders = ("node_modules",)

    build_files = ("package.json",)
    build_scripts = r"(?:^|/)package\.json$"
    compiler_inputs = r"(?:^|/)binding\.gyp$"
    libraries = r"\.(?:node|wasm)\Z"
    intermediate_endings = (".tsbuildinfo",)
    bundles = r"\.(?:min\.js|d\.[cm]?ts)$"
    generated_from = (
        (r"\.(?:[cm]?js|d\.[cm]?ts)", (".ts", ".tsx", ".mts", ".cts", ".jsx", ".coffee", ".res")),
        (r"_pb\.[jt]s", (".proto",)),
        (r"\.css", (".scss", ".sass", ".less")),
    )


NAMES = NodeNames()
