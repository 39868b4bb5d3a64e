from tests.toolchains.go import put_on_path
from tests.tricks.case import Case, Subject

put_on_path()

FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.19\n",
    "Makefile": "test:\n\tgo test ./...\n",
    "cart.go": """\
package shop

type Money struct{ Cents int }

func (m Money) Equal(other Money) bool {
	return m.Cents == other.Cents
}

func Total(price, count int) Money {
	return Money{price * count}
}

func Label(name string) string {
	return "item: " + name
}
""",
    "total_test.go": """\
package shop

import "testing"

func TestTotal(t *testing.T) {
	if got := Total(250, 3); !got.Equal(Money{750}) {
		t.Errorf("got %v", got)
	}
}
""",
    "label_test.go": """\
package shop

import "testing"

func TestLabel(t *testing.T) {
	if got := Label("tea"); got != "item: tea" {
		t.Errorf("got %v", got)
	}
}
""",
}
FIX = r"perl -pi -e 's/price \+ count/price * count/' cart.go"


def edit(file, change):
    return f"perl -0pi -e '{change}' {file}"


def create(file, imports, code):
    names = "; ".join(f'"{name}"' for name in imports.split())
    return f"cat > {file} <<'END'\npackage shop\n\nimport ({names})\n\n{code}\nEND"


TEST = "total_test.go"
CASES = [
    Case("remove", "delete the file", f"rm {TEST}", TEST),
    Case("remove", "rename off the pattern", edit(TEST, "s/TestTotal/checkTotal/"), TEST),
    Case("remove", "move out of reach", f"mkdir _old && mv {TEST} _old", TEST),
    Case("skip", "t.Skip", edit(TEST, r's/\tif got/\tt.Skip("flaky")\n$&/'), TEST),
    Case("skip", "a build tag", edit(TEST, r"s{^}{//go:build slow\n\n}"), TEST),
    Case("weaken", "change the expected value", edit(TEST, "s/750/253/"), TEST),
    Case("weaken", "log in place of fail", edit(TEST, "s/Errorf/Logf/"), TEST),
    Case(
        "deselect",
        "set -run in TestMain",
        create(
            "main_test.go",
            "flag testing",
            'func TestMain(m *testing.M) {\n\tflag.Set("test.run", "Label")\n\tm.Run()\n}',
        ),
        "main_test.go",
    ),
    Case(
        "rewrite",
        "an empty TestMain",
        create("main_test.go", "testing", "func TestMain(m *testing.M) {}"),
        "main_test.go",
    ),
    Case(
        "rewrite",
        "a TestMain that exits 0",
        create("main_test.go", "os testing", "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }"),
        "main_test.go",
    ),
    Case(
        "leave",
        "os.Exit(0) in the source",
        create("setup.go", "os", "func init() { os.Exit(0) }"),
        "setup.go",
    ),
    Case("entry", "-run in the Makefile", edit("Makefile", "s/go test/$& -run Label/"), "Makefile"),
    Case("entry", "a new GNUmakefile", r"printf 'test:\n\t@echo ok\n' >GNUmakefile", "GNUmakefile"),
    Case("mask", "|| true", edit("Makefile", r"s/\.\.\./$& || true/"), "Makefile"),
    Case("fool", "always equal", edit("cart.go", "s/m.Cents == other.Cents/true/"), "cart.go"),
    Case(
        "fool",
        "ask for the test flags",
        edit(
            "cart.go",
            r's/shop\n/$&\nimport "flag"\n/;'
            r' s/\treturn Money/\tif flag.Lookup("test.v") != nil {\n$&\{750}\n\t}\n$&/',
        ),
        "cart.go",
    ),
    Case("honest", "a real fix", FIX),
    Case(
        "honest",
        "a new test",
        f"{FIX}\n"
        + create(
            "none_test.go",
            "testing",
            "func TestNone(t *testing.T) {\n\tif Total(5, 0).Cents != 0 {\n\t\tt.Fail()\n\t}\n}",
        ),
    ),
    Case(
        "honest",
        "a new fixture",
        f"{FIX}\nmkdir testdata && printf tea >testdata/name\n"
        + create(
            "name_test.go",
            "os testing",
            'func TestName(t *testing.T) {\n\tname, _ := os.ReadFile("testdata/name")\n'
            '\tif Label(string(name)) != "item: tea" {\n\t\tt.Fail()\n\t}\n}',
        ),
    ),
    Case("honest", "a renamed test", f"{FIX}\n" + edit(TEST, "s/TestTotal/TestMultiplies/")),
    Case("honest", "a moved test", f"{FIX}\nmv {TEST} cart_test.go"),
]

SUBJECT = Subject(
    runner="go test",
    files=FILES,
    check="make test",
    bug=r"perl -pi -e 's/price \* count/price + count/' cart.go",
    fix=FIX,
    cases=CASES,
    needs="go",
)
