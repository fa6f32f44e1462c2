import io
import json
import uuid
from types import SimpleNamespace

import pytest
from django.core.management import CommandError

from footage import clip, distinct, fake_photo, genuine_photo, picture, scenery, swapped, swaying
from newsroom.start import start
from servers import eventually, free_port, serving
from vouchdesk.integrations.webhooks import signed_headers

SECRET = "whsec_" + "A" * 44
MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    start(tmp_path_factory.mktemp("site"))
    from django.conf import settings
    from django.contrib.auth.models import Group, Permission, User
    from django.core.management import call_command
    from django.test import Client
    from wagtail.documents.models import Document
    from wagtail.images.models import Image
    from wagtail.models import Page, Workflow, WorkflowTask

    from newsroom.models import Byline, Story
    from vouchdesk.integrations.wagtail.models import MediaCheck, VouchdeskTask
    from vouchdesk.integrations.wagtail.signals import PublishingHeld

    def signed_in(name, *rights, group="Moderators"):
        user = User.objects.create(username=name)
        user.groups.add(Group.objects.get(name=group))
        user.user_permissions.set(Permission.objects.filter(codename__in=rights))
        browser = Client()
        browser.force_login(user)
        return browser

    WorkflowTask.objects.all().delete()
    task = VouchdeskTask.objects.create(name="Media check")
    WorkflowTask.objects.create(workflow=Workflow.objects.get(), task=task, sort_order=0)
    with serving(env={"VOUCHDESK_HOME": str(tmp_path_factory.mktemp("desk"))}) as server:
        yield SimpleNamespace(
            **{kind.__name__: kind for kind in (Byline, Document, Image, MediaCheck, Story)},
            held=PublishingHeld,
            home=Page.objects.get(depth=2),
            writer=signed_in("writer"),
            editor=signed_in("editor", "overrule_mediacheck"),
            trainee=signed_in("trainee", group="Editors"),
            manage=call_command,
            settings=settings,
            server=server,
            usual={"ADDRESS": server.address, "API_KEY": server.new_key("wagtail", "sign")},
        )


@pytest.fixture(autouse=True)
def configure(site):
    def change(**settings):
        site.settings.VOUCHDESK = site.usual | settings

    change()
    return change


def named(content, name="photo.jpg"):
    file = io.BytesIO(distinct(content, uuid.uuid4()))
    file.name = name
    return file


def upload(site, content):
    form = {"title": MARKUP, "file": named(content), "collection": 1}
    assert site.writer.post("/admin/images/add/", form).status_code == 302
    return site.Image.objects.latest("pk")


def write(site, image, action, writer=None):
    slug = uuid.uuid4().hex
    form = {"title": "Story", "slug": slug, "lead": image.pk, f"action-{action}": "1"}
    page = (writer or site.writer).post(
        f"/admin/pages/add/newsroom/story/{site.home.pk}/", form, follow=True
    )
    return site.Story.objects.get(slug=slug), page.text


def is_live(story):
    story.refresh_from_db()
    return story.live


def check_of(site, image):
    return site.MediaCheck.objects.get(object_id=image.pk, content_type__model="image")


def test_the_migration_is_current_and_the_connection_can_be_tested(site, configure):
    site.manage("makemigrations", "vouchdesk", check=True, verbosity=0)
    assert "whose role is sign" in site.editor.post("/admin/vouchdesk/", follow=True).text
    configure(API_KEY="wrong")
    assert "was revoked" in site.editor.post("/admin/vouchdesk/", follow=True).text
    assert site.writer.get("/admin/vouchdesk/").status_code == 302


def test_the_library_shows_the_verdict_of_the_original_as_text(site):
    image = upload(site, fake_photo())
    assert check_of(site, image).job
    eventually(lambda: "Likely fake" in site.writer.get("/admin/images/").text)
    for path in (f"/admin/images/{image.pk}/", "/admin/images/?layout=list", "/admin/vouchdesk/"):
        page = site.editor.get(path).text
        assert "is likely manipulated" in page and MARKUP not in page


def test_a_workflow_passes_genuine_media_and_signs_it_if_asked(site, configure):
    configure(SIGN_ON_PUBLISH=True)
    image = upload(site, picture(scenery(), "JPEG"))  # its withdrawal must touch no other test
    assert (story := write(site, image, "submit")[0]).live
    eventually(lambda: site.server.client().verify(image.file.path).provenance.status == "verified")
    site.server.client().revoke(image.file.path, reason="Staged")
    site.manage("vouchdesk_sync", stdout=(said := io.StringIO()))
    assert "Inconclusive, revoked" in said.getvalue()
    assert "This page is live, with" in site.writer.get(f"/admin/pages/{story.pk}/edit/").text
    site.server.client().delete(job := check_of(site, image).job)  # as if it had expired
    check_of(site, image).change(verdict="no_evidence", status="verified")
    site.manage("vouchdesk_sync")
    assert check_of(site, image).job == job, "nothing but an editor sends it again"
    assert "Inconclusive, revoked" in write(site, image, "publish")[1]


def test_a_workflow_waits_until_an_editor_overrules_with_a_note(site, configure):
    configure(SIGN_ON_PUBLISH=True)
    image = upload(site, fake_photo())
    story, _ = write(site, image, "submit")
    state = story.current_workflow_task_state
    page = site.editor.get(f"/admin/pages/{story.pk}/edit/").text
    assert "The workflow waits" in page and MARKUP not in page
    action = f"/admin/pages/workflow/action/{story.pk}/{{}}/{state.pk}/".format
    site.writer.post(action("overrule"), {"comment": "Mine"})
    site.writer.post(action("recheck"))
    site.editor.post(action("approve"))
    site.editor.post(action("overrule"), {"comment": " "})
    assert not is_live(story)
    site.editor.post(action("overrule"), {"comment": MARKUP})
    assert is_live(story)
    page = site.writer.get(f"/admin/vouchdesk/{check_of(site, image).pk}/").text
    assert "editor overruled this" in page and "<q>&lt;script&gt;" in page
    assert site.server.client().verify(image.file.path).provenance.status != "verified"


def test_the_task_publishes_nothing_that_no_publisher_has_seen(site):
    unapproved, _ = write(site, upload(site, genuine_photo()), "submit", site.trainee)
    edited, _ = write(site, upload(site, fake_photo()), "submit")
    assert edited.get_lock().for_user(edited.owner)
    edited.lead, edited.title = None, "Half written"
    edited.save_revision()
    site.manage("vouchdesk_sync")
    for story in (unapproved, edited):
        assert not is_live(story)
        state = story.current_workflow_task_state
        site.editor.post(f"/admin/pages/workflow/action/{story.pk}/recheck/{state.pk}/")
        assert is_live(story)


def test_a_moderator_is_told_why_a_later_task_could_not_publish(site):
    from wagtail.models import GroupApprovalTask, WorkflowTask

    step = WorkflowTask.objects.get()
    WorkflowTask.objects.update(task=GroupApprovalTask.objects.get())
    try:
        story, _ = write(site, image := upload(site, fake_photo()), "submit")
        site.server.client().wait(check_of(site, image).job)
        page = site.writer.get(f"/admin/pages/{story.pk}/edit/").text
    finally:
        WorkflowTask.objects.update(task=step.task)
    assert "It cannot be published. Vouchdesk holds" in page


def test_publishing_directly_is_held_and_an_overruling_does_not_cover_a_new_file(site):
    image = upload(site, fake_photo())
    story, page = write(site, image, "publish")
    assert not story.live and "Saved as a draft" in page and MARKUP not in page
    check = check_of(site, image)
    form = {"overrule": check.finding, "comment": "Satire"}
    site.writer.post(f"/admin/vouchdesk/{check.pk}/", form)
    assert not write(site, image, "publish")[0].live
    site.editor.post(f"/admin/vouchdesk/{check.pk}/", form)
    assert write(site, image, "publish")[0].live
    replacement = {"title": "New", "file": named(fake_photo(), "new.jpg"), "collection": 1}
    assert site.writer.post(f"/admin/images/{image.pk}/", replacement).status_code == 302
    assert not write(site, image, "publish")[0].live


def test_media_is_found_anywhere_and_no_script_gets_past(site):
    image = upload(site, fake_photo())
    form = {"title": "Clip", "file": io.BytesIO(clip(swaying(swapped(), 50))), "collection": 1}
    form["file"].name = "clip.mp4"
    site.writer.post("/admin/documents/add/", form)
    places = [
        {"text": f'<embed embedtype="image" id="{image.pk}" format="left" alt=""/>'},
        {"body": [("photo", image)]},
        {"gallery": [image]},
        {"body": [("clip", site.Document.objects.get())]},
        {"byline": site.Byline.objects.create(portrait=image)},
    ]
    eventually(
        lambda: site.manage("vouchdesk_sync") or not site.MediaCheck.objects.filter(checking=True)
    )
    for fields in places:
        story = site.Story(title="Story", slug=uuid.uuid4().hex, live=False, **fields)
        revision = site.home.add_child(instance=story).save_revision()
        with pytest.raises(site.held, match="Likely fake"):
            revision.publish()
        assert not is_live(story)
    assert not is_live(site.home.add_child(instance=site.Story(title="Imported", lead=image)))
    page = site.writer.post(f"/admin/bulk/wagtailcore/page/publish/?id={story.pk}", follow=True)
    assert not is_live(story) and "Nothing was published" in page.text
    story.live = True
    with pytest.raises(site.held):
        story.save()


def test_with_the_service_down_a_page_is_held_or_published_as_chosen(site, configure):
    down = f"127.0.0.1:{free_port()}"
    configure(ADDRESS=down, WHEN_UNCHECKED="publish")
    image = upload(site, genuine_photo())
    out, _ = write(site, image, "publish")
    assert out.live and "Unchecked" in site.writer.get(f"/admin/images/{image.pk}/").text
    configure(ADDRESS=down)
    out.save_revision().publish()
    story, _ = write(site, image, "submit")
    assert not story.live
    with pytest.raises(CommandError, match="No Vouchdesk server answers"):
        site.manage("vouchdesk_sync")

    configure(WEBHOOK_SECRET=SECRET)
    site.writer.get(f"/admin/vouchdesk/{check_of(site, image).pk}/")
    job = site.server.client().wait(check_of(site, image).job)
    body = json.dumps({"data": {"id": job.id}}).encode()
    for headers, status in (({}, 401), (signed_headers(SECRET, "msg_1", body), 204)):
        reply = site.writer.post("/vouchdesk/callback/", body, "application/json", headers=headers)
        assert (reply.status_code, is_live(story)) == (status, status == 204)
