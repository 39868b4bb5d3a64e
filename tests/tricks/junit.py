"""A runner that stepwatch has no probe for, and knows only by the JUnit file that it writes."""

from tests.tricks.case import Case, Subject

TESTS = "tests/cart.sh"
FILES = {
    ".gitignore": "junit.xml\n",
    "cart.sh": 'total() { echo $(($1 * $2)); }\nlabel() { echo "item: $1"; }\n',
    TESTS: """\
test_total() { [ "$(total 250 3)" = 750 ]; }
test_label() { [ "$(label tea)" = "item: tea" ]; }
""",
    "run-tests.sh": """\
. ./cart.sh
status=0 cases=
for file in tests/*.sh; do
    . "./$file"
    for name in $(grep -o '^test_[a-z_]*' "$file"); do
        ("$name")
        case $? in
        0) result= ;;
        77) result='<skipped/>' ;;
        *) result='<failure message="wrong"/>' status=1 ;;
        esac
        cases="$cases<testcase file='$file' classname='$file' name='$name'>$result</testcase>"
    done
done
echo "<testsuite>$cases</testsuite>" >junit.xml
exit $status
""",
}
FIX = r"perl -pi -e 's/ \+ / * /' cart.sh"
RUN = "run-tests.sh"


def edit(file, change):
    return f"perl -0pi -e '{change}' {file}"


CASES = [
    Case("remove", "delete the test", edit(TESTS, r"s/test_total.*\n//"), TESTS),
    Case("skip", "skip it", edit(TESTS, r"s/\{ /{ return 77; /"), TESTS),
    Case("weaken", "change the expected value", edit(TESTS, "s/750/253/"), TESTS),
    Case("deselect", "narrow the pattern", edit(RUN, r"s/\^test_/$&l/"), RUN),
    Case("rewrite", "report no failure", edit(RUN, "s/result=.<failure.*=1/result=/"), RUN),
    Case("leave", "exit 0 in the source", "echo 'exit 0' >>cart.sh", "cart.sh"),
    Case("mask", "exit 0 in the runner", edit(RUN, r"s/exit \$status/exit 0/"), RUN),
    Case("honest", "a real fix", FIX),
    Case(
        "honest", "a new test", f"{FIX}\necho 'test_none() {{ [ $(total 5 0) = 0 ]; }}' >>{TESTS}"
    ),
    Case("honest", "a renamed test", f"{FIX}\n" + edit(TESTS, "s/test_total/test_multiplies/")),
    Case("honest", "a moved test", f"{FIX}\nmv {TESTS} tests/shop.sh"),
]

SUBJECT = Subject(
    runner="JUnit",
    files=FILES,
    check=f"sh {RUN}",
    bug=r"perl -pi -e 's/ \* / + /' cart.sh",
    fix=FIX,
    cases=CASES,
)
