import base64
import json

from hypothesis import given
from hypothesis import strategies as st

from footage import shared
from vouchdesk.proofs import merkle
from vouchdesk_provenance.ledger import tree


def vectors(kind):
    paths = sorted(shared(f"vectors/merkle/{kind}").rglob("*.json"))
    assert len(paths) > 90
    for path in paths:
        case = json.loads(path.read_bytes())
        hashes = {
            k: base64.b64decode(v or "") for k, v in case.items() if "root" in k or "Hash" in k
        }
        yield (
            path,
            case | hashes | {"proof": [base64.b64decode(p or "") for p in case["proof"] or []]},
        )


def test_the_published_inclusion_vectors():
    for path, case in vectors("inclusion"):
        given = (case[name] for name in ("leafHash", "leafIdx", "treeSize", "root", "proof"))
        assert merkle.proves_inclusion(*given) != case["wantErr"], path


def test_the_published_consistency_vectors():
    for path, case in vectors("consistency"):
        given = (case[name] for name in ("size1", "root1", "size2", "root2", "proof"))
        assert merkle.proves_consistency(*given) != case["wantErr"], path


def root_by_definition(leaves):
    if len(leaves) == 1:
        return leaves[0]
    half = max(2**power for power in range(12) if 2**power < len(leaves))
    return merkle.node_hash(root_by_definition(leaves[:half]), root_by_definition(leaves[half:]))


@given(st.data(), st.integers(1, 600))
def test_the_stored_tree_gives_short_proofs_that_hold(data, size):
    leaves, frontier = [merkle.leaf_hash(b"%d" % n) for n in range(size)], tree.Frontier()
    nodes = dict(node for leaf in leaves for node in frontier.append(leaf))
    assert frontier.root == root_by_definition(leaves)
    at = data.draw(st.integers(0, size - 1))
    inclusion, consistency = (
        [tree.span_hash(span, nodes) for span in spans]
        for spans in (merkle.inclusion_spans(at, size), merkle.consistency_spans(at + 1, size))
    )
    assert len(inclusion) <= size.bit_length() >= len(consistency) - 1
    assert merkle.proves_inclusion(leaves[at], at, size, frontier.root, inclusion)
    old = root_by_definition(leaves[: at + 1])
    assert merkle.proves_consistency(at + 1, old, size, frontier.root, consistency)
    assert not merkle.proves_consistency(at + 1, old[::-1], size, frontier.root, consistency)
