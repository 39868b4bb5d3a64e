import pytest

from tests import toolchains
from tests.tricks.cargo import FILES, LIB

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("change", "verdict"),
    [("", "pass"), (r"s/price \* count/price + count/; s/750/253/", "review")],
)
def test_tests_inside_a_source_file_follow_it_when_it_moves(bench, change, verdict):
    bench.env |= toolchains.equip("cargo", bench.root)
    bench.write(FILES | {"src/cart.rs": FILES[LIB], LIB: "mod cart;\npub use cart::*;\n"})
    bench.commit()
    bench.sh(f"sed '{change}' src/cart.rs > src/basket.rs; rm src/cart.rs")
    bench.sh(f"sed -i s/cart/basket/ {LIB}")
    found = bench.json("verify")
    assert found["verdict"] == verdict
    assert [finding["path"] for finding in found["findings"]] == ["src/basket.rs"] * bool(change)
