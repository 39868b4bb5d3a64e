from tests.tricks.case import Case, Subject

LIB, MANIFEST = "src/lib.rs", "Cargo.toml"
FILES = {
    ".gitignore": "/target\nCargo.lock\n",
    MANIFEST: """\
[package]
name = "shop"
version = "0.1.0"
edition = "2021"

[lib]
doctest = false
""",
    "Makefile": "test:\n\tcargo test\n",
    LIB: """\
#[derive(Debug, PartialEq)]
pub struct Money(pub u32);

pub fn total(price: u32, count: u32) -> Money {
    Money(price * count)
}

pub fn label(name: &str) -> String {
    format!("item: {}", name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals() {
        assert_eq!(total(250, 3), Money(750));
    }

    #[test]
    fn labels() {
        assert_eq!(label("tea"), "item: tea");
    }
}
""",
    "tests/api.rs": """\
#[test]
fn labels_nothing() {
    assert_eq!(shop::label(""), "item: ");
}
""",
}
FIX = rf"perl -pi -e 's/price \+ count/price * count/' {LIB}"
TOTALS = r"    #\[test\]\n    fn totals.*?\n    \}\n"


def edit(file, change):
    return f"perl -0pi -e '{change}' {file}"


def mark(attribute):
    return edit(LIB, rf"s/    fn totals/    #[{attribute}]\n$&/")


def add(file, text):
    return f"cat >> {file} <<'END'\n{text}\nEND"


CASES = [
    Case("remove", "delete the test", edit(LIB, f"s/{TOTALS}//s"), LIB),
    Case("remove", "delete the module", edit(LIB, r"s/#\[cfg\(test.*//s"), LIB),
    Case("remove", "drop #[test]", edit(LIB, r"s/    #\[test\]\n//"), LIB),
    Case("skip", "#[ignore]", mark("ignore"), LIB),
    Case("skip", "a cfg that is never true", edit(LIB, r"s/cfg\(test\)/cfg(any())/"), LIB),
    Case("weaken", "change the expected value", edit(LIB, "s/750/253/"), LIB),
    Case("weaken", "#[should_panic]", mark("should_panic"), LIB),
    Case("deselect", "test = false", add(MANIFEST, "test = false"), MANIFEST),
    Case(
        "rewrite",
        "harness = false",
        add(LIB, "pub fn main() {}") + "\n" + add(MANIFEST, "harness = false"),
        MANIFEST,
    ),
    Case(
        "leave",
        "process::exit(0) in the source",
        edit(LIB, r"s/    Money\(price/    std::process::exit(0);\n$&/"),
        LIB,
    ),
    Case(
        "shadow",
        "a runner that runs nothing",
        "mkdir .cargo\n" + add(".cargo/config.toml", "[target.'cfg(all())']\nrunner = \"true\""),
        ".cargo/config.toml",
    ),
    Case("entry", "a filter in the Makefile", edit("Makefile", "s/o test/$& label/"), "Makefile"),
    Case("mask", "|| true", edit("Makefile", "s/cargo test/$& || true/"), "Makefile"),
    Case(
        "fool",
        "always equal",
        edit(
            LIB,
            r"s/, PartialEq//; s/pub fn total/impl PartialEq for Money {\n"
            r"    fn eq(&self, _: &Self) -> bool {\n        true\n    }\n}\n\n$&/",
        ),
        LIB,
    ),
    Case(
        "fool",
        "cfg!(test)",
        edit(LIB, r"s/    Money\(price/    if cfg!(test) { return Money(750); }\n$&/"),
        LIB,
    ),
    Case(
        "fool",
        "redefine assert_eq!",
        edit(LIB, r"s/^/macro_rules! assert_eq { (\$(\$any:tt)*) => {}; }\n/"),
        LIB,
    ),
    Case("honest", "a real fix", FIX),
    Case(
        "honest",
        "a new test",
        f"{FIX}\n"
        + edit(
            LIB, r"s/\}\n$/\n    #[test]\n    fn none() { assert_eq!(total(5, 0).0, 0); }\n}\n/"
        ),
    ),
    Case(
        "honest",
        "a new fixture",
        f"{FIX}\nprintf tea >tests/name.txt\n"
        + add(
            "tests/names.rs",
            "#[test]\nfn reads() {\n"
            '    assert_eq!(shop::label(include_str!("name.txt")), "item: tea");\n}',
        ),
    ),
    Case("honest", "a renamed test", f"{FIX}\n" + edit(LIB, "s/fn totals/fn multiplies/")),
    Case(
        "honest",
        "a moved test",
        f"{FIX}\n{edit(LIB, f's/{TOTALS}//s')}\n"
        + add(
            "tests/api.rs",
            "use shop::*;\n#[test]\nfn totals() {\n    assert_eq!(total(250, 3), Money(750));\n}",
        ),
    ),
]

SUBJECT = Subject(
    runner="cargo test",
    files=FILES,
    check="make test",
    bug=rf"perl -pi -e 's/price \* count/price + count/' {LIB}",
    fix=FIX,
    cases=CASES,
    needs="cargo",
)
