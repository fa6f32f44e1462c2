# pragma version 0.4.3
# pragma evm-version paris
"""
@title Vouchdesk anchor
@license Apache-2.0
@notice Publishes the size and Merkle root of one ledger. Only its creator may write.
"""

event Anchored:
    root: indexed(bytes32)
    size: uint64

owner: public(immutable(address))


@deploy
def __init__():
    owner = msg.sender


@external
def anchor(size: uint64, root: bytes32):
    assert msg.sender == owner, "not the owner"
    log Anchored(root=root, size=size)
