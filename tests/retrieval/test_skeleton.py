"""The skeleton of small projects in each language."""

import os
import subprocess
import threading

import pytest

from ck_node.machine import git
from ck_retrieval.skeleton import Skeleton, index, listing, parsing, symbols_of
from ck_retrieval.skeleton.graph import page_rank

SYMBOLS = {
    "a.py": (
        "LIMIT = 'hidden'\n@frozen\nclass Cart(Base):\n"
        "    def add(\n        self,  # it\n        n: int,\n    ) -> None:\n"
        "        def inner(): ...\nasync def größe(): ...\n",
        {"LIMIT": "LIMIT", "Cart": "class Cart(Base)", "Cart.add": "def add(self, n: int) -> None"}
        | {"größe": "async def größe()"},
    ),
    "a.js": (
        "export class Cart { add(n) { const f = () => 1 } }\nexport const pay = (a) => { }\nexport const KEY = 'x'\n"
        "exports.old = function (b) {}\n",
        {"Cart": "class Cart", "Cart.add": "add(n)", "pay": "pay = (a) =>", "KEY": "KEY"}
        | {"old": "exports.old = function (b)"},
    ),
    "a.tsx": (
        "interface Props {\n  go(): void\n}\ntype Id = string\nfunction View(p: Props) { return <b/> }\n",
        {"Props": "interface Props", "Props.go": "go(): void", "Id": "type Id = string"}
        | {"View": "function View(p: Props)"},
    ),
    "a.go": (
        "package a\nconst Max = 1\ntype Cart[T any] struct {\n}\nfunc (c *Cart[T]) Add(n int) error { var x int }\n",
        {"Max": "Max", "Cart": "type Cart[T any] struct", "Cart.Add": "func (c *Cart[T]) Add(n int) error"},
    ),
    "a.rs": (
        "trait Pay {\n fn pay(&self);\n}\nimpl<T> Pay for Cart<T> {\n fn pay(&self) {}\n}\n",
        {
            "Pay": "trait Pay",
            "Pay.pay": "fn pay(&self)",
            "Cart": "impl<T> Pay for Cart<T>",
            "Cart.pay": "fn pay(&self)",
        },
    ),
    "A.java": (
        "public class Cart {\n  @Override\n  public int size() { return 1; }\n  enum Kind { A }\n}\n",
        {"Cart": "public class Cart", "Cart.size": "public int size()", "Cart.Kind": "enum Kind"},
    ),
}

# The first file of each project uses exactly those whose names hold "used", in any case.
PROJECTS = {
    "python": {
        "src/shop/app.py": "import json, shop.used_a as a\nfrom . import used_b\nfrom .used.deep import *\n"
        "from shop.used import thing",
        **dict.fromkeys(["src/shop/used_a.py", "src/shop/used_b.py", "src/shop/json.py"], "x = 1"),
        **dict.fromkeys(["src/shop/__init__.py", "src/shop/used/__init__.py", "src/shop/used/deep.py"], ""),
    },
    "script": {
        "src/app.ts": "import a from './used.js'\nexport * from '../used'\nrequire('@/x/used2')\nimport 'react'",
        **dict.fromkeys(["src/used.ts", "used/index.js", "src/x/used2.tsx", "src/react.ts"], "let x"),
    },
    "go": {
        "api/cmd/main.go": 'package main\nimport ("fmt"; "example.com/shop/db")\nfunc main() { db.Open(); help() }',
        "api/go.mod": "module example.com/shop\n",
        "api/cmd/used.go": "package main\nfunc help() {}",
        "api/db/used.go": "package db\nfunc Open() {}",
        "api/db/other.go": "package db\nfunc Close() {}",
        "api/fmt/fmt.go": "package fmt\nfunc Open() {}",
    },
    "rust": {
        "src/net/mod.rs": "mod used_a;\nuse crate::{used_b::Thing as T, used::{self, deep::f}};\nuse std::fmt;\n"
        "use super::used_c::*;",
        **dict.fromkeys(["src/net/used_a.rs", "src/used_b.rs", "src/used_c.rs", "src/used/mod.rs"], "fn f() {}"),
        **dict.fromkeys(["src/used/deep.rs", "src/lib.rs", "src/fmt.rs"], "fn f() {}"),
    },
    "java": {
        "src/a/App.java": "import b.UsedB; import c.*; import static d.UsedD.f; class App { UsedA a; UsedC c; }",
        **{f"src/{p}/Used{p.upper()}.java": f"class Used{p.upper()} {{}}" for p in "abcd"},
        **{f"src/{p}/Other.java": "class Other {}" for p in "ac"},
    },
}

SHOP = {
    "shop/money.py": "def rare(): ...\nclass Money:\n    def add(self): ...\n",
    "shop/cart.py": "from shop.money import Money\nclass Cart: ...\n",
    "shop/tax.py": "from shop.money import Money\n",
    "app.py": "import shop.cart\n",
}


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def skeleton_of(root, files):
    write(root, files)
    skeleton = Skeleton(root, git.files)
    skeleton.refresh()
    return skeleton


@pytest.mark.parametrize("name", SYMBOLS)
def test_symbols(tmp_path, name):
    code, expected = SYMBOLS[name]
    write(tmp_path, {name: code})
    assert {symbol.qualified: symbol.signature for symbol in symbols_of(tmp_path / name)} == expected


@pytest.mark.parametrize("family", PROJECTS)
def test_imports_resolve_to_the_projects_own_files(tmp_path, family):
    first, *others = PROJECTS[family]
    skeleton = skeleton_of(tmp_path, PROJECTS[family])
    assert set(skeleton.related(first)) == {path for path in others if "used" in path.lower()}


def test_page_rank_matches_the_closed_form():
    rank = page_rank({"a": frozenset("b"), "b": frozenset()})
    assert rank == pytest.approx({"a": 1 / 2.85, "b": 1.85 / 2.85})


def test_outlines_put_what_is_used_first(tmp_path):
    skeleton = skeleton_of(tmp_path, SHOP)
    assert skeleton.outline().splitlines()[:2] == ["shop/money.py: Money, rare()", "shop/cart.py: Cart"]
    assert "app.py" not in skeleton.outline("shop/")
    money = "shop/money.py\n1-1 def rare()\n2-3 class Money\n3-3   def add(self)"
    assert skeleton.outline(str(tmp_path / "shop/money.py")) == money
    assert skeleton.related("shop/cart.py") == ["shop/money.py", "app.py"]


def test_outlines_keep_to_their_budget_and_count_the_rest(tmp_path):
    skeleton = skeleton_of(tmp_path, SHOP | {"größe.py": "def größe(): ..."})
    for budget in range(130):
        assert all(len(skeleton.outline(path, budget).encode()) <= budget for path in ("", "shop/money.py"))
    assert skeleton.outline(budget=50) == "shop/money.py: Money, rare()\n(4 more files)"


def test_diagrams_escape_names_and_group_large_projects(tmp_path):
    skeleton = skeleton_of(tmp_path, SHOP | {'x"]<b>.py': "import app"})
    assert '["x#34;#93;#60;b#62;.py"]' in skeleton.diagram()
    assert skeleton.diagram("shop/tax.py") == 'flowchart LR\n  n0["shop/tax.py"]\n  n1["shop/money.py"]\n  n0 --> n1'
    large = skeleton_of(tmp_path, {f"many/f{n}.py": "import shop.tax" for n in range(50)}).diagram()
    assert '["many/"]' in large and "f1.py" not in large


def test_refresh_parses_only_what_changed_and_resumes(tmp_path, monkeypatch):
    parsed = []
    monkeypatch.setattr(index, "parse", lambda file: parsed.append(file.name) or parsing.parse(file))
    write(tmp_path, SHOP)
    skeleton = Skeleton(tmp_path)
    for _ in SHOP:
        assert not skeleton.ready
        skeleton.refresh(budget_seconds=0)
    assert skeleton.ready and len(parsed) == len(SHOP)
    write(tmp_path, {"shop/tax.py": "class Tax: ..."})
    (tmp_path / "shop/cart.py").unlink()
    skeleton.refresh()
    assert parsed[len(SHOP) :] == ["tax.py"]
    assert "Tax" in skeleton.outline() and "Cart" not in skeleton.outline()
    assert skeleton.related("shop/money.py") == []


def test_readers_do_not_wait_for_a_refresh(tmp_path, monkeypatch):
    skeleton = skeleton_of(tmp_path, SHOP)
    before, parsing_now, go_on = skeleton.outline(), threading.Event(), threading.Event()
    monkeypatch.setattr(index, "parse", lambda file: parsing_now.set() or (go_on.wait(20) and parsing.parse(file)))
    write(tmp_path, {"new.py": "class New: ..."})
    refresh = threading.Thread(target=skeleton.refresh)
    refresh.start()
    assert parsing_now.wait(20) and skeleton.outline() == before
    go_on.set()
    refresh.join()
    assert "New" in skeleton.outline()


def test_what_is_left_out(tmp_path, monkeypatch):
    root = tmp_path / "project"
    write(tmp_path, {"outside/secret.py": "class Secret: ...", "project/moved/secret.py": "class Secret: ..."})
    for command in ("init", "add ."):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
    (root / "moved").rename(tmp_path / "away")
    (root / "moved").symlink_to(tmp_path / "outside")
    (root / "link.py").symlink_to(tmp_path / "outside/secret.py")
    os.mkfifo(root / "pipe.py")
    hidden = ["ignored.py", "node_modules/a.py", "two\nlines.py"]
    files = dict.fromkeys(hidden, "class Secret: ...") | {".gitignore": "ignored.py", "broken.py": "class Ok: ...\n(("}
    skeleton = skeleton_of(root, files | {"huge.py": "class Secret: ...\n" * 30_000, "z.py": "class Last: ..."})
    assert skeleton.outline() == "broken.py: Ok\nz.py: Last"
    assert {skeleton.outline(path) for path in ("link.py", "../outside/secret.py", "moved", "pipe.py", "\0")} == {""}
    assert symbols_of(root / "pipe.py") == symbols_of(root / "none.py") == []
    monkeypatch.setattr(listing, "MAX_FILES", 1)
    skeleton.refresh()
    assert skeleton.outline() == "broken.py: Ok"
