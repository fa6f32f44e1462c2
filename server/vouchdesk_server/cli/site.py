"""vouchdesk federate, at a partner site"""

import math
from collections.abc import Callable
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from vouchdesk_server.cli import models, options
from vouchdesk_server.cli.auditing import audited

if TYPE_CHECKING:
    from vouchdesk_federated.plans import Terms

Data = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A folder with real/ and fake/, or a CSV index. Repeatable."),
]
Decided = Annotated[bool, Option("--decisions", help="Train on editors' decisions.")]
Cores = Annotated[int | None, Option(min=1, help="At most this many; 1 by default.")]
Epsilon = Annotated[
    float | None,
    Option(min=0.1, max=100, help="Turn on differential privacy, with this budget for all time."),
]
PrivateRuns = Annotated[
    int | None, Option(min=1, max=1000, help="Share the budget among this many runs; 1 by default.")
]
NoPrivacy = Annotated[bool, Option("--no-privacy", help="Turn differential privacy off again.")]


def join(
    invitation: Annotated[Path | None, Argument(help="Needed the first time.")] = None,
    data: Data = None,
    decisions: Decided = False,
    cores: Cores = None,
    round_seconds: Annotated[
        float | None, Option(min=0.01, help="Train for at most this long a round; 60 by default.")
    ] = None,
    epsilon: Epsilon = None,
    private_runs: PrivateRuns = None,
    no_privacy: NoPrivacy = False,
) -> None:
    """Take part in a federation until interrupted. Options are remembered for the next time."""
    from vouchdesk.errors import RefusedError
    from vouchdesk.home import home
    from vouchdesk_federated.invitation import Invitation
    from vouchdesk_federated.plans import Membership
    from vouchdesk_federated.site import joining

    earlier = Membership.load(home())
    invited = Invitation.read(invitation) if invitation else earlier and earlier.invitation
    if not invited:
        raise RefusedError("Name the invitation file that the coordinator sent you.")
    if earlier and earlier.invitation.pack_key != invited.pack_key:
        raise RefusedError("This home is in another federation. Run `vouchdesk federate leave`.")
    limits = {"cores": cores, "round_seconds": round_seconds, "private_runs": private_runs}
    terms = _terms(data, decisions, no_privacy, epsilon=epsilon, **limits)
    membership = Membership(invitation=invited, terms=terms)
    joining.join(home(), membership, models.library(invited.pack_key))


def preview(
    data: Data = None,
    decisions: Decided = False,
    cores: Cores = None,
    epsilon: Epsilon = None,
    private_runs: PrivateRuns = None,
    no_privacy: NoPrivacy = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Save the messages here.")] = None,
    json: options.Json = False,
) -> None:
    """Work out the messages that this site would send, and send nothing."""
    from vouchdesk.home import home, write_private
    from vouchdesk_federated.site import joining
    from vouchdesk_federated.site.outgoing import describe

    terms = _terms(
        data, decisions, no_privacy, epsilon=epsilon, cores=cores, private_runs=private_runs
    )
    for letter in joining.preview(home(), terms, models.library()):
        entry = describe(raw := letter.to_bytes(), bool(terms.epsilon))
        print(dumps(entry) if json else _in_words(entry, in_full=True))
        if out:
            write_private(out / f"{entry['kind']}.safetensors", raw)


def log(json: options.Json = False) -> None:
    """Print every message that this site has sent, and the privacy budget that it has spent."""
    from vouchdesk.home import home
    from vouchdesk_federated.plans import site_folder
    from vouchdesk_federated.site.outgoing import Outgoing
    from vouchdesk_federated.site.privacy import DELTA, PAYMENTS, spent

    folder, plain = site_folder(home()), 0
    for entry in Outgoing(folder).entries():
        plain += entry["kind"] in ("update", "report") and not entry["private"]
        print(dumps(entry) if json else _in_words(entry, in_full=False))
    epsilon = round(spent(folder / PAYMENTS), 3)
    total = {"kind": "total", "epsilon_spent": epsilon, "delta": DELTA, "without_privacy": plain}
    words = (
        f"Updates and reports sent without privacy: {plain}. "
        + f"Privacy budget spent on others: epsilon {epsilon:g} at delta {DELTA:g}. "
        * bool(epsilon)
        + f"Copies are in {folder / 'sent'}."
    )
    print(dumps(total) if json else words)


def leave() -> None:
    """Delete this site's key, invitation and cached faces."""
    from vouchdesk.home import home
    from vouchdesk_federated.site import joining

    with audited("federate leave"):
        joining.leave(home())
    print("Left. The coordinator lists this site until its admin removes it.")


def _terms(data: list[Path] | None, decisions: bool, no_privacy: bool, **given: Any) -> Terms:
    from vouchdesk.errors import RefusedError
    from vouchdesk.home import home
    from vouchdesk_federated.plans import Membership, Terms, site_folder
    from vouchdesk_federated.site.privacy import PAYMENTS
    from vouchdesk_server.decisions import Decisions

    if no_privacy and given["epsilon"]:
        raise BadParameter("It rules out --epsilon.", param_hint="--no-privacy")
    if decisions and not any(Decisions(home())):
        raise RefusedError("There are no decisions yet. See `vouchdesk decisions add`.")
    sources = [*(data or ()), *[Decisions(home()).folder] * decisions]
    given["data"] = [path.absolute() for path in sources] or None
    earlier = Membership.load(home())
    fields = earlier.terms.model_dump() if earlier else {}
    fields |= {name: value for name, value in given.items() if value is not None}
    if not all(math.isfinite(value) for value in given.values() if isinstance(value, float)):
        raise BadParameter("A number must be finite.")
    terms = Terms.model_validate(fields | ({"epsilon": None} if no_privacy else {}))
    if gone := [path for path in terms.data if not path.exists()]:
        raise RefusedError(f"{gone[0]} does not exist. Say what to train on, with --data.")
    if not terms.data:
        raise RefusedError("Say what to train on, with --data or --decisions.")
    if not (earlier or terms.epsilon or no_privacy) and (site_folder(home()) / PAYMENTS).exists():
        raise RefusedError("This site has used privacy before. Give --epsilon or --no-privacy.")
    if given["private_runs"] and not terms.epsilon:
        raise BadParameter("It needs --epsilon.", param_hint="--private-runs")
    return terms


def _in_words(entry: dict[str, Any], in_full: bool) -> str:
    fields = dict(entry)
    head = "  ".join(filter(None, (fields.pop("time", None), fields.pop("kind"))))
    tensors = fields.pop("tensors", {})
    fields["noise"] = fields.get("noise") or None
    shown = {n: v for n, v in fields.items() if v is not None and n not in ("sha256", "copy")}
    line = f"{head}  " + ", ".join(f"{name} {value}" for name, value in shown.items())
    if entry.get("private") and "real" in entry:
        line += ". Under privacy, its figures are noised"
    lines = [f"  change to {name}, shaped {shape}" for name, shape in tensors.items()]
    return (
        "\n".join([line, *lines]) if in_full else line + f", tensors {len(tensors)}" * bool(tensors)
    )


COMMANDS: list[Callable[..., None]] = [join, preview, log, leave]
