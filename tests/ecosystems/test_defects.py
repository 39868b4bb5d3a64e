"""Each defect is planted in a small program, which the real toolchain then builds and runs."""

import os
import shutil
import subprocess
import sys

import pytest

from stepwatch.ecosystems.defects import MAX_DEFECTS, defects
from stepwatch.ecosystems.patches import DefectKind
from tests import toolchains

PYTHON = '''\
"""Prices. if a < b: return 1"""
from __future__ import annotations

import math

def total(prices, free=False):
    if not prices:  # if it is empty, return 0
        return 0
    if free and len(prices) > 1:
        return(min(prices))
    return math.fsum(
        price for price in prices if price is not None
    )

def label(n) -> str:
    return f"é{n if n > 1 else 0}" if n < 5 else "many".title()

def is_even(n):
    return n % 2 == 0

if __name__ == "__main__":
    print(total([]), total([1, 2], True), total([1, None]), label(2), label(7), is_even(2))
'''
JAVASCRIPT = """\
#!/usr/bin/env node
'use strict'
const quote = /["'`]if (x)/g // if (a < b) return 1
function total(prices, free) {
  if (!prices.length) return 0
  if (free && prices.length > 1) { return Math.min(...prices) }
  return prices
    .map((price) => { return price * 2 })
    .join(`if (${`a`}) return }`)
}
function label(n) {
  if (n < 5) return "few";
  else if (quote.test("x")) throw Error()
  return {
    n,
  }
}
console.log(total([]), total([1, 2], true), total([1, 2]), label(2), label(7))
"""
GO = """\
// Package main has no if a < b { return 1 }
package main

import (
	"errors"
	"fmt"
)

type cart struct{ items []int }

func (c *cart) total() (sum int, err error) {
	if n := len(c.items); n == 0 {
		return 0, errors.New("if empty { return }")
	}
	double := func(n int) int { return n * 2 }
	for _, item := range c.items {
		sum += double(item)
	}
	return sum, nil
}

func label(n uint8, known map[uint8]bool) string {
	if _, ok := known[n]; !ok {
		return `new`
	}
	return fmt.Sprint(n,
		"}")
}

func first[T any](all []T) []T { return all[:1] }

func isEven(n int) bool { return n%2 == 0 }

func main() {
	fmt.Println((&cart{}).total())
	fmt.Println((&cart{[]int{1}}).total())
	fmt.Println(label(1, nil), label(1, map[uint8]bool{1: true}), first([]int{1}), isEven(2))
}
"""
RUST = """\
//! Prices. if a < b { return 1; }
#![allow(dead_code)]

/// /* Adds up. */
fn total<'a>(prices: &'a [u8]) -> u8 {
    if prices.is_empty() {
        return 255;
    }
    /* if /* nested */ a { return 2; } */
    prices.iter().sum()
}

fn label(n: Option<i32>) -> String {
    if let Some(0) = n {
        return r#"if "zero" {"#.into();
    }
    match n {
        Some(n) if n < 5 => format!("{}", if n > 1 { '{' } else { 'b' }),
        _ => "many".to_string(),
    }
}

fn half(n: f64) -> Result<f64, ()> {
    Ok(if n == 0.0 { 7.0 } else { n / 2.0 })
}

fn find(all: &[u8]) -> Option<&u8> {
    for _ in all {}
    all.first()
}

fn main() {
    println!("{} {} {:?} {:?}", total(&[]), total(&[1]), half(1.0), find(&[1]));
    println!("{} {} {}", label(Some(0)), label(Some(2)), label(Some(7)));
}

#[cfg(test)]
mod tests {
    fn helper(n: i32) -> i32 {
        if n > 0 { 1 } else { 2 }
    }
}
"""
C = """\
#include <stdio.h>
#define PICK(a) if (a) return 1

static int total(int a, int b) {
    if (a > b) return 0; /* if (a) return 2; */
    return a + b;
}

int main(void) { printf("if (%d) return %d;", total(2, 1), total(1, 2)); }
"""
PROGRAMS = {
    # The source, the program that it needs, how it is built and run, and the defects in it.
    "app.py": (PYTHON, sys.executable, "$0 -m py_compile app.py", "$0 app.py", 10),
    "app.js": (JAVASCRIPT, "node", "$0 --check app.js", "$0 app.js", 11),
    "app.go": (GO, "go", "$0 build -o app app.go", "./app", 10),
    "app.rs": (RUST, "rustc", "$0 --edition 2021 app.rs", "./app", 10),
    "app.c": (C, "cc", "$0 -o app app.c", "./app", 4),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_defect_builds_and_changes_what_the_program_prints(name, tmp_path):
    source, tool, build, run, count = PROGRAMS[name]
    if not shutil.which(tool):
        pytest.skip(f"needs {tool} on PATH")
    env = {"RUSTUP_HOME": str(toolchains.HOME / ".rustup"), **os.environ}
    env["GOCACHE"] = str(toolchains.FOLDER / "go-cache")

    def shell(command):
        options = {"cwd": tmp_path, "env": env, "capture_output": True, "text": True}
        return subprocess.run(["sh", "-c", command, tool], **options)

    (tmp_path / name).write_text(source)
    right = shell(f"{build} && {run}")
    assert right.returncode == 0, right.stderr
    broken, *others = found = defects(name, source, [])
    assert {defect.kind for defect in others} == {"wrong_return", "flipped_condition"}
    assert len(found) == count
    (tmp_path / name).write_text(broken.text)
    assert "stepwatch_missing" in shell(f"{build} && {run}").stderr
    for defect in others:
        (tmp_path / name).write_text(defect.text)
        built = shell(build)
        assert built.returncode == 0, built.stderr
        assert shell(run).stdout != right.stdout, defect.after
        assert defect.before == source.split("\n")[defect.line - 1]
        assert defect.after == defect.text.split("\n")[defect.line - 1]


@pytest.mark.parametrize("name", PROGRAMS)
def test_line_endings_and_the_bom_are_kept(name):
    source = PROGRAMS[name][0]
    windows = defects(name, "\ufeff" + source.replace("\n", "\r\n"), [7])
    assert [defect.text for defect in windows] == [
        "\ufeff" + defect.text.replace("\n", "\r\n") for defect in defects(name, source, [7])
    ]


def test_the_changed_lines_come_first():
    found = defects("app.py", PYTHON, [19, 9])
    assert [(defect.kind, defect.line, defect.after.strip()) for defect in found[:4]] == [
        ("broken_import", 4, "import stepwatch_missing_math"),
        ("wrong_return", 19, "return not (n % 2 == 0)"),
        ("flipped_condition", 9, "if not (free and len(prices) > 1):"),
        ("wrong_return", 8, "return 1"),
    ]


@pytest.mark.parametrize(
    ("source", "planted"),
    [
        ("from . import a\n", "from .stepwatch_missing import a\n"),
        ("from ..a import b\n", "from ..stepwatch_missing_a import b\n"),
        ('"""Doc."""\n', '"""Doc."""; import stepwatch_missing\n'),
        ("@a\ndef b(): ...", "import stepwatch_missing\n@a\ndef b(): ..."),
        ("try: import a\nexcept: pass", "import stepwatch_missing\ntry: import a\nexcept: pass"),
    ],
)
def test_a_python_import_is_broken_where_nothing_catches_it(source, planted):
    assert [defect.text for defect in defects("a.py", source, [1])] == [planted]


def test_typescript_keeps_its_types():
    source = """\
import type { Cart } from "./cart";
export function size(cart: Cart | null, free: boolean): number {
  if (cart === null) return 0;
  if (free) throw Error();
  return cart.items.length;
}
export const copy = (cart: Cart): Cart => {
  return { ...cart };
};
"""
    assert [defect.after.strip() for defect in defects("a.ts", source, [])] == [
        'import "./stepwatch_missing.js";',
        "if (cart === null) return 0 + 1;",
        "if (!free) throw Error();",
        "return cart.items.length + 1;",
        "return Math.PI ? (undefined as never) : { ...cart };",
    ]


def test_ruby_gets_defects_too():
    source = "# if a\nclass Cart\n  def total(n)\n    return 0 if n.zero?\n    n * 2\n  end\nend\n"
    assert [defect.after.strip() for defect in defects("a.rb", source, [])] == [
        'require "stepwatch_missing"',
        "return nil if n.zero?",
        "return 0 if !(n.zero?)",
        "nil",
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.md", "if (a) return 1;"), ("a.py", "def ("), ("a.py", "\0"), ("a.js", ""), ("a.go", "if")],
)
def test_what_is_no_program_gets_none(name, text):
    assert defects(name, text, [1]) == []


@pytest.mark.parametrize("name", [*PROGRAMS, "a.ts", "a.rb", "a.php", "a.java"])
def test_a_file_cut_short_anywhere_is_no_error(name):
    source = PROGRAMS.get(name, PROGRAMS["app.js"])[0]
    for end in range(len(source)):
        assert all(defect.text != source[:end] for defect in defects(name, source[:end], [-1, 999]))


def test_a_long_file_gives_a_bounded_number():
    found = defects("a.py", "def f(a):\n" + "    if a: return 1\n" * 500, [400])
    assert (len(found), found[0].kind, found[1].line) == (
        MAX_DEFECTS,
        DefectKind.BROKEN_IMPORT,
        400,
    )


def test_an_arrow_function_with_no_braces_gets_a_wrong_return():
    found = defects("a.js", "exports.add = (a, b) => a + b;\nconst big = n => n > 10\n", {1, 2})
    assert {defect.after for defect in found if defect.kind == "wrong_return"} == {
        "exports.add = (a, b) => undefined;",
        "const big = n => undefined",
    }


@pytest.mark.parametrize(
    ("name", "source", "planted"),
    [
        (
            "A.java",
            "package a;\nclass A {\n int f(int n) {\n  if (n > 1) return n * 2;\n"
            "  Supplier<String> s = () -> { return name; };\n"
            '  if (o instanceof B b) { return 0; }\n  g("if (a) return 1;");\n }\n}\n',
            [
                "package a; import stepwatch_missing.Missing;",
                "if (n > 1) return (n * 2) + 1;",
                "if (n <= 1) return n * 2;",
                "if (o instanceof B b) { return 1; }",
            ],
        ),
        (
            "a.kt",
            "package a\nfun f(s: String?) {\n if (s == null) g()\n if (!ready) g()\n}\n",
            ["package a; import stepwatch_missing.Missing", "if (ready) g()"],
        ),
        (
            "a.php",
            'if (a) <?php\nfunction f($a) {\n # if ($a)\n if ($a && $b) return "x";\n}\n',
            [
                "if (a) <?php require 'stepwatch_missing.php';",
                'if ($a && $b) return "wrong x";',
                'if (!($a && $b)) return "x";',
            ],
        ),
        (
            "a.cs",
            "class A {\n bool F(int n) { return n < 3; }\n}\n",
            ["using stepwatch_missing;", "bool F(int n) { return !(n < 3); }"],
        ),
        (
            "a.rs",
            "fn f(é: u8) {\n    if é as u32 >= 2 { g('é') }\n}\n",
            ["use stepwatch_missing::Missing;", "if !(é as u32 >= 2) { g('é') }"],
        ),
    ],
    ids=["java", "kotlin", "php", "csharp", "rust"],
)
def test_what_is_planted_in_each_language(name, source, planted):
    found = [defect.after.strip() for defect in defects(name, source, [])]
    assert sorted(found) == sorted(planted)
