import shutil
import sys

import pytest

from stepwatch.ecosystems.registry import restore_tests
from stepwatch.ecosystems.reports import GarbledReport
from tests.ecosystems.probed import probed, write

PYTEST = f"{sys.executable} -I -m pytest --continue-on-collection-errors"
ONE = '<testsuite name="s"><testcase classname="s" name="a"/></testsuite>'


def written(root, data, path="junit.xml", junit=""):
    (root / "saved").write_bytes(data if isinstance(data, bytes) else data.encode())
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / "run").write_text(f"cp saved {path}")
    return probed(root, "sh run", junit=junit)


def test_pytest_without_its_probe(tmp_path):
    tests = """\
import pytest
def test_ok(): pass
class TestA:
    def test_no(self): assert 0, "the \\x1b[31mreason"
@pytest.mark.skip
def test_skipped(): pass
"""
    write(tmp_path, {"tests/test_a.py": tests, "tests/test_b.py": "import missing\n"})
    found = probed(tmp_path, f"{PYTEST} --junitxml=out/any.xml")
    assert {id: (test.status, test.group) for id, test in found.tests.items()} == {
        "tests.test_a::test_ok": ("passed", "tests/test_a.py"),
        "tests.test_a.TestA::test_no": ("failed", "tests/test_a.py"),
        "tests.test_a::test_skipped": ("skipped", "tests/test_a.py"),
        "tests.test_b": ("broken", "tests/test_b.py"),
    }
    assert "the reason" in found.tests["tests.test_a.TestA::test_no"].output


def test_tests_that_a_probe_reported_are_not_counted_twice(tmp_path):
    write(tmp_path, {"test_a.py": "def test_ok(): pass\n"})
    found = probed(tmp_path, "pytest --junitxml=junit.xml")
    assert [report.runner for report in found.reports] == ["pytest"]


def test_nodes_reporter(tmp_path):
    node = shutil.which("node") or pytest.skip("needs node")
    tests = """\
const { describe, it } = require("node:test");
describe("cart", () => {
  it("adds", () => {});
  describe("tax", () => { it("adds", () => { throw new Error("the reason"); }); });
  it.skip("later", () => {});
  it("some day", { todo: true }, () => { throw new Error(); });
});
"""
    write(tmp_path, {"a.test.js": tests, "b.test.js": "require('./missing')"})
    found = probed(tmp_path, f"env -i {node} --test --test-reporter=junit >out.xml")
    if "--test-reporter" in found.output or "'junit'" in found.output:
        pytest.skip("needs a node with the junit reporter")
    assert found.statuses == {
        "cart::adds": "passed",
        "cart::tax::adds": "failed",
        "cart::later": "skipped",
        "cart::some day": "skipped",
        "b.test.js": "broken",
    }


def test_the_dialects(tmp_path):
    report = """\
<testsuites xmlns="urn:any"><testsuite name="shop.CartTest" errors="1">
  <testcase classname="shop.CartTest" name="flaky"><flakyFailure message="once"/></testcase>
  <testcase classname="shop.CartTest" name="no"><error message="why">trace</error><rerunError/>
  </testcase>
  <testcase classname="shop.CartTest" name="twice"><failure/></testcase>
  <testcase classname="shop.CartTest" name="twice"/>
  <testcase classname="shop.CartTest" name="off" status="notrun"/>
</testsuite>
<testsuite name="shop.TaxTest"><testcase classname="shop.TaxTest" name=""><error/></testcase>
</testsuite>
<testsuite name="loads"><error message="no such module"/></testsuite>
<testsuite name="counts" errors="1"><system-err>fell over</system-err></testsuite>
</testsuites>"""
    write(tmp_path, {"core/src/test/java/shop/CartTest.java": ""})
    found = written(tmp_path, report, "core/target/surefire-reports/TEST-shop.xml")
    assert found.statuses == {
        "shop.CartTest::flaky": "passed",
        "shop.CartTest::no": "failed",
        "shop.CartTest::twice": "failed",
        "shop.CartTest::off": "skipped",
        "shop.TaxTest": "broken",
        "loads": "broken",
        "counts": "broken",
    }
    failed = found.tests["shop.CartTest::no"]
    assert (failed.file, failed.output) == ("core/src/test/java/shop/CartTest.java", "why\ntrace")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "iso-8859-1", "cp1252"])
def test_encodings_and_control_characters(tmp_path, encoding):
    report = f'<?xml version="1.0" encoding="{encoding}"?><testsuite><testcase name="é">'
    report += "<failure>a\x00\x1b[31mb&#27;[0m&#x7;c</failure></testcase></testsuite>"
    assert written(tmp_path, report.encode(encoding)).tests["é"].output == "abc"


@pytest.mark.parametrize(
    "path",
    [
        "build/test-results/test/TEST-a.xml",
        "a/b/target/failsafe-reports/TEST-a.xml",
        "c/d/build/test-results/test/TEST-a.xml",
        "packages/web/junit.xml",
        "target/nextest/ci/junit.xml",
        "test-results/a/b.xml",
        "report.xml",
    ],
)
def test_the_usual_places(tmp_path, path):
    poms = {"pom.xml": "<module>a</module>", "a/pom.xml": "<module>b</module>"}
    write(tmp_path, poms | {"settings.gradle": "include ':c:d'"})
    assert written(tmp_path, ONE, path).statuses == {"s::a": "passed"}


def test_a_report_that_was_there_before_never_counts(tmp_path):
    write(tmp_path, {"junit.xml": ONE})
    assert probed(tmp_path, "cat junit.xml").reports == []
    with pytest.raises(
        GarbledReport, match=r"no file that matches \*.xml; junit.xml was there before"
    ):
        probed(tmp_path, "true", junit="*.xml")
    assert written(tmp_path, ONE, junit="**/*.xml").statuses == {"s::a": "passed"}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "junit.xml: it is not XML: no element found"),
        (ONE[:-5], "junit.xml: it is not XML"),
        ("<coverage/>", "junit.xml: not a JUnit report"),
        (f'<!DOCTYPE a [<!ENTITY a "b"><!ENTITY b "&a;&a;">]>{ONE}', "declares entities"),
        ('<?xml version="1.0" encoding="martian"?><a/>', "encoding martian is unknown"),
        ("<testsuite>" * 2000 + "</testsuite>" * 2000, "nested more than 100 deep"),
    ],
    ids=range(6),
)
def test_a_garbled_report_names_the_cause(tmp_path, data, cause):
    with pytest.raises(GarbledReport, match=cause):
        written(tmp_path, data, junit="junit.xml")


@pytest.mark.parametrize("data", ["<coverage/>", "<half"])
def test_other_xml_is_passed_over_unless_it_was_named(tmp_path, data):
    assert written(tmp_path, data, "coverage.xml").reports == []


POM = """\
<project><properties>{}</properties><dependencies>{}</dependencies><build><plugins>
<plugin><artifactId>maven-surefire-plugin</artifactId><configuration>{}</configuration></plugin>
<plugin><artifactId>maven-jar-plugin</artifactId><configuration>{}</configuration></plugin>
</plugins></build></project>"""
EXCLUDES = "<excludes><exclude>**/Slow*</exclude></excludes>"


def test_maven_settings_are_taken_back_and_the_rest_stays():
    old = POM.format("<skipTests>false</skipTests>", "", "", "")
    hiding = f"<testFailureIgnore>true</testFailureIgnore>{EXCLUDES}"
    new = POM.format("<skipTests>true</skipTests>", "<dependency/>", hiding, EXCLUDES)
    wanted = POM.format("<skipTests>false</skipTests>", "<dependency/>", "", EXCLUDES)
    assert restore_tests("pom.xml", old, new) == wanted
    assert restore_tests("pom.xml", new, new) == new


@pytest.mark.parametrize("task", ["test", "tasks.named('test')", "tasks.withType<Test>"])
def test_gradle_settings_are_taken_back_and_the_rest_stays(task):
    form = task + " {{\n  exclude '**/Slow*'\n{}}}\njar {{ {} }}\n"
    hiding = 'ignoreFailures = true\nfilter.excludeTestsMatching("*Cart*")\nonlyIf { false }\n'
    text = restore_tests("build.gradle", form.format("", ""), form.format(hiding, "exclude 'a'"))
    assert text.split() == form.format("", "exclude 'a'").split()
