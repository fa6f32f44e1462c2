"""What a tool does with Vouchdesk's answer: allow, review or block."""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from vouchdesk.errors import VouchdeskError
from vouchdesk.results import CheckResult, Failure, Job, Status, Verdict

Action = Literal["allow", "review", "block"]
CHANGED = (Status.ALTERED, Status.REVOKED)
_MILDEST_FIRST: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Decision:
    action: Action
    reason: str
    checked: bool
    """False if there was no verdict. Show that, whatever the action."""


@dataclass(frozen=True)
class Policy:
    """An action for each kind of answer. `no_evidence` is always allowed."""

    likely_fake: Action = "block"
    inconclusive: Action = "review"
    changed: Action = "review"
    """It differs from its signed original, or its signature was withdrawn."""
    unchecked: Action = "review"
    """The service was down, the file could not be read, or its job has not finished."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if getattr(self, field.name) not in _MILDEST_FIRST:
                raise ValueError(f"{field.name} must be allow, review or block.")

    def decide(self, answer: CheckResult | Job | VouchdeskError | OSError) -> Decision:
        if isinstance(answer, VouchdeskError):  # first, since a timeout is an OSError too
            return self._of_failure(answer.code, answer.message)
        if isinstance(answer, OSError):
            return self._of_failure("", f"It cannot be read: {answer.strerror or answer}.")
        if answer.verdict is None:
            failure = answer.error or Failure("", f"Its job is {answer.state}.")
            return self._of_failure(failure.code, failure.message)
        status = answer.status if isinstance(answer, Job) else answer.provenance.status
        return Decision(self.action_for(answer.verdict, status), answer.summary or "", True)

    def action_for(self, verdict: str, status: str | None) -> Action:
        applying: list[tuple[bool, Action]] = [
            (True, "allow"),
            (verdict == Verdict.LIKELY_FAKE, self.likely_fake),
            (verdict == Verdict.INCONCLUSIVE, self.inconclusive),
            (status in CHANGED, self.changed),
        ]
        return max((action for applies, action in applying if applies), key=_MILDEST_FIRST.index)

    def _of_failure(self, code: str, message: str) -> Decision:
        """A refusal to sign can be a finding about the file."""
        if action := {"likely_fake": self.likely_fake, "withdrawn": self.changed}.get(code):
            return Decision(action, message, True)
        return Decision(self.unchecked, f"Unchecked. {message}", False)
