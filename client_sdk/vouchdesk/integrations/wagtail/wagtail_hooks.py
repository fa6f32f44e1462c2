from typing import Any

from django.contrib.auth.models import Permission
from django.shortcuts import redirect
from django.urls import path, reverse
from wagtail import hooks
from wagtail.admin import messages
from wagtail.admin.admin_url_finder import AdminURLFinder
from wagtail.admin.menu import MenuItem
from wagtail.models import Page

from vouchdesk.integrations.wagtail import conf, views
from vouchdesk.integrations.wagtail.checking import holds, judged_in
from vouchdesk.integrations.wagtail.models import MediaCheck, VouchdeskTask


class _MenuItem(MenuItem):
    def is_shown(self, request: Any) -> bool:
        return bool(request.user.has_perm(conf.OVERRULE))


@hooks.register("register_admin_urls")
def urls() -> list[Any]:
    return [
        path("vouchdesk/", views.overview, name="vouchdesk_overview"),
        path("vouchdesk/<int:pk>/", views.detail, name="vouchdesk_detail"),
    ]


@hooks.register("register_settings_menu_item")
def menu_item() -> MenuItem:
    return _MenuItem("Vouchdesk", reverse("vouchdesk_overview"), icon_name="check")


@hooks.register("register_permissions")
def permissions() -> Any:
    return Permission.objects.filter(
        content_type__app_label="vouchdesk", codename="overrule_mediacheck"
    )


@hooks.register("register_log_actions")
def log_actions(actions: Any) -> None:
    actions.register_action("vouchdesk.overrule", "Overrule Vouchdesk", "Overruled Vouchdesk")
    actions.register_action(
        "vouchdesk.hold", "Hold", "Not published, since Vouchdesk holds its media"
    )


def hold(request: Any, obj: Any) -> Any:
    """The draft is saved by now, so nothing is lost."""
    if not (held := holds(obj, patient=True)):
        return None
    _explain(request, "Saved as a draft, and not published.", held)
    return redirect(AdminURLFinder(request.user).get_edit_url(obj) or "wagtailadmin_home")


hooks.register("before_publish_page", hold)
hooks.register("before_publish", hold)


@hooks.register("before_bulk_action")
def hold_all(request: Any, action: str, pages: Any, _: object) -> Any:
    chosen = pages if action == "publish" else []
    drafts = (
        page.specific.get_latest_revision_as_object() for page in chosen if isinstance(page, Page)
    )
    if held := [check for draft in drafts for check in holds(draft)]:
        _explain(request, "Nothing was published.", held)
        return redirect("wagtailadmin_home")
    return None


@hooks.register("before_edit_page")
def warn_the_editor(request: Any, page: Any) -> None:
    if request.method != "GET":
        return
    if task := page.current_workflow_task:
        lead = (
            "The workflow waits." if isinstance(task, VouchdeskTask) else "It cannot be published."
        )
        _explain(request, lead, holds(page.get_latest_revision_as_object()))
    elif page.live:
        flagged = [check for check in judged_in(page.specific) if check.holds]
        _explain(request, "This page is live, with flagged media.", flagged)


def _explain(request: Any, lead: str, held: list[MediaCheck]) -> None:
    for check in held:
        review = messages.button(reverse("vouchdesk_detail", args=[check.pk]), "Review")
        messages.error(request, f"{lead} Vouchdesk holds {check}", buttons=[review])
