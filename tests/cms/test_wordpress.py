import hashlib
import os
import shutil
import uuid
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import wordpress
from footage import distinct, fake_photo, genuine_photo, picture, scenery, swapped
from servers import eventually, free_port, serving

MARKUP = "<img src=x onerror=alert(1)> =1+1 \\ é"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if absent := wordpress.missing():
        assert not os.environ.get("CI"), absent
        pytest.skip(f"Not installed: {absent}")
    env = {"VOUCHDESK_HOME": str(tmp_path_factory.mktemp("desk"))}
    with serving(env=env) as server, wordpress.running() as site:
        site.server, site.key = server, server.new_key("wordpress", "sign")
        yield site


@pytest.fixture(autouse=True)
def configure(site):
    def change(**settings):
        usual = {"url": site.server.url, "api_key": site.key}
        site.php("update_option('vouchdesk', $given);", usual | settings)

    change()
    yield change
    assert site.complaints() == []


@pytest.fixture(scope="module")
def browse(site, tmp_path_factory):
    """Screenshots go to SCREENSHOTS, if that is set."""
    folder = os.environ.get("SCREENSHOTS") or tmp_path_factory.mktemp("screenshots")

    @contextmanager
    def as_user(role):
        with browser.new_context(base_url=f"{site.url}/wp-admin/") as context:
            context.route(lambda url: not url.startswith(site.url), lambda route: route.abort())
            page, dialogs = context.new_page(), []
            page.set_default_timeout(90_000)
            page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
            page.shoot = lambda name: page.screenshot(path=f"{folder}/wordpress-{name}.png")
            context.request.post(
                "../wp-login.php", form={"log": role, "pwd": wordpress.PASSWORD}, max_redirects=0
            )
            yield page
            assert "alert" not in dialogs

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield as_user


def upload(site, content):
    content = distinct(content, uuid.uuid4())
    files = {"file": (f"{uuid.uuid4().hex[:8]} é.jpg", content)}
    media = site.rest("author", "POST", "/wp/v2/media", files=files).json()
    return media | {"content": content, "block": block(media)}


def block(media):
    image = f'<img src="{media["source_url"]}" alt="" class="wp-image-{media["id"]}"/>'
    figure = f'<figure class="wp-block-image">{image}</figure>'
    return f'<!-- wp:image {{"id":{media["id"]}}} -->\n{figure}\n<!-- /wp:image -->'


def known(site, media):
    reply = site.rest("author", "GET", f"/wp/v2/media/{media['id']}", {"context": "edit"})
    return reply.json()["vouchdesk"]


def checked(site, content):
    media = upload(site, content)
    eventually(lambda: site.run_cron() or known(site, media)["verdict"])
    return media


def cropped(site, media):
    corner = {"src": media["source_url"], "x": 0, "y": 0, "width": 10, "height": 10}
    return site.rest("author", "POST", f"/wp/v2/media/{media['id']}/edit", json=corner).json()


def publish(site, id="", **fields):
    post = {"title": "Story", "status": "publish"} | fields
    return site.rest("author", "POST", f"/wp/v2/posts/{id}".rstrip("/"), json=post)


def overrule(site, role, media, note):
    route = f"/vouchdesk/v1/media/{media['id']}/overrule"
    return site.rest(role, "POST", route, json={"note": note}).status_code


def test_the_settings_page_tests_the_connection(site, browse):
    site.php("delete_option('vouchdesk');")
    with browse("administrator") as page:
        page.goto("options-general.php?page=vouchdesk")
        page.get_by_label("Server address").fill(site.server.url + "/")
        for key, answer in (("wrong", "was revoked"), (site.key, "role is sign"), ("", "role is")):
            page.get_by_label("API key").fill(key)
            page.get_by_role("button", name="Save and test").click()
            expect(page.locator(".notice", has_text=answer)).to_be_visible()
        page.shoot("settings")
        assert site.key not in page.content()


def test_the_original_upload_is_checked_in_the_background(site):
    wide = np.pad(swapped(), ((0, 0), (0, 2200), (0, 0)), "edge")
    media = upload(site, picture(wide, "JPEG", quality=92))
    assert "-scaled" in media["source_url"] and known(site, media)["label"] == "Unchecked"
    eventually(lambda: site.run_cron() or known(site, media)["verdict"])
    assert known(site, media)["sha256"] == hashlib.sha256(media["content"]).hexdigest()
    thumbnail = media["media_details"]["sizes"]["thumbnail"]["source_url"]
    assert publish(site, content=f'<img src="{thumbnail}">').status_code == 409
    assert "vouchdesk" not in site.rest("author", "GET", f"/wp/v2/media/{media['id']}").json()


def test_the_rest_api_holds_flagged_media_wherever_it_is_until_an_editor_overrules(site):
    fake, genuine = checked(site, fake_photo()), upload(site, genuine_photo())
    reused = {"title": "Reused", "content": fake["block"], "status": "draft"}
    reused = site.rest("author", "POST", "/wp/v2/blocks", json=reused).json()
    places = [
        {"content": fake["block"]},
        {"content": block(cropped(site, fake))},
        {"content": f'[gallery ids="{genuine["id"]},{fake["id"]}"]'},
        {"content": f'<!-- wp:block {{"ref":{reused["id"]}}} /-->'},
        {"featured_media": fake["id"]},
        {"excerpt": fake["block"]},
        {"content": fake["block"].replace(f"{site.url}/wp-content/uploads", "https://cdn.example")},
        {"content": fake["block"], "status": "future", "date": "2099-01-01T00:00:00"},
    ]
    for fields in places:
        held = publish(site, **fields)
        assert held.status_code == 409 and "Likely fake" in held.json()["message"], fields
    pasted = block(fake | {"source_url": "https://other.example/a.jpg"})
    live = publish(site, content=genuine["block"] + pasted).json()
    assert live["status"] == "publish"
    assert publish(site, live["id"], featured_media=fake["id"]).status_code == 409
    draft = publish(site, featured_media=fake["id"], status="draft").json()
    assert publish(site, draft["id"]).status_code == 409
    assert publish(site, draft["id"], featured_media=genuine["id"]).json()["status"] == "publish"
    tries = [("author", "Mine"), ("editor", " "), ("editor", MARKUP)]
    assert [overrule(site, role, fake, note) for role, note in tries] == [403, 400, 200]
    assert known(site, fake)["overruled"]["note"] == MARKUP
    assert publish(site, content=fake["block"]).json()["status"] == "publish"


def test_other_roads_are_held_and_lose_nothing(site):
    fake = checked(site, fake_photo())
    live = publish(site, content="As it was").json()["id"]
    found = site.php(
        """
        [$live, $block, $id] = $given;
        $new = wp_insert_post(['post_status' => 'publish', 'post_content' => $block]);
        wp_update_post(['ID' => $live, 'post_title' => 'New', 'post_content' => $block]);
        set_post_thumbnail($live, $id);
        $copy = get_posts(['post_status' => 'pending', 'title' => 'Held edit: New'])[0];
        return [
            get_post_status($new), get_post_status($live), get_post($live)->post_content,
            get_post_thumbnail_id($live), get_post($live)->post_title,
            str_contains($copy->post_content, 'wp-image'), (int) get_post($new)->post_date_gmt,
        ];""",
        [live, fake["block"], fake["id"]],
    )
    assert found == ["pending", "publish", "As it was", 0, "Story", True, 0]


def test_media_is_signed_on_publishing_and_a_withdrawal_stops_a_scheduled_post(site, configure):
    configure(sign_on_publish=True)
    media, fake, client = (
        upload(site, genuine_photo()),
        checked(site, fake_photo()),
        site.server.client(),
    )
    overrule(site, "editor", fake, "Satire")
    content = fake["block"] + block(cropped(site, fake))
    assert publish(site, content=content, featured_media=media["id"]).status_code == 201
    site.run_cron()
    eventually(lambda: client.verify(media["content"]).provenance.status == "verified")
    assert [job.kind for job in client.history().jobs].count("sign") == 1
    later = publish(
        site, content=media["block"], status="future", date="2099-01-01T00:00:00"
    ).json()
    assert later["status"] == "future"
    client.revoke(media["content"], reason=MARKUP)
    client.delete(known(site, media)["job"])  # as if it had expired
    due = "do_action('publish_future_post', $given); return get_post_status($given);"
    assert site.php(due, later["id"]) == "pending"


def test_a_withdrawal_reaches_a_live_post(site):
    media, client = checked(site, picture(scenery(), "JPEG")), site.server.client()
    post = publish(site, content=media["block"]).json()["id"]
    client.sign(media["content"], override="A scene")
    client.revoke(media["content"], reason="Staged")
    states = "return Vouchdesk\\post_states([], get_post($given));"
    assert site.php(states, post) == []
    site.run_cron()
    assert site.php(states, post) == {"vouchdesk_flagged": "Flagged media"}
    client.delete(job := known(site, media)["job"])
    site.php("do_action('vouchdesk_review');")
    assert known(site, media)["job"] == job, "nothing but an editor sends it again"


def test_with_the_service_down_a_post_is_held_or_published_as_chosen(site, configure, browse):
    fake, down = checked(site, fake_photo()), f"http://127.0.0.1:{free_port()}"
    configure(url=down)
    media = upload(site, picture(swapped()[:100, :100], "JPEG"))
    assert "does not answer" in publish(site, content=media["block"]).json()["message"]
    configure(url=down, when_unchecked="publish")
    post = publish(site, content=media["block"]).json()
    assert post["status"] == "publish" and known(site, media)["label"] == "Unchecked"
    assert publish(site, content=fake["block"]).status_code == 409
    with browse("editor") as page:
        page.goto("edit.php")
        expect(page.locator(f"#post-{post['id']}")).to_contain_text("Unchecked media")
        page.shoot("posts")
    configure(url=down)
    assert publish(site, post["id"], title="Corrected").json()["status"] == "publish"
    configure()
    eventually(lambda: site.run_cron() or known(site, media)["verdict"])


def test_the_editor_says_why_it_holds_and_publishes_after_a_note(site, browse):
    fake = checked(site, fake_photo())
    draft = publish(site, content=fake["block"], status="draft").json()["id"]

    def try_to_publish(page):
        page.goto(f"post.php?post={draft}&action=edit")
        page.wait_for_function("window.wp?.data?.select('core/editor')?.getCurrentPostId()")
        page.evaluate("""() => {
            wp.data.dispatch('core/preferences').set('core/edit-post', 'welcomeGuide', false);
            wp.data.dispatch('core/editor').disablePublishSidebar();
        }""")
        page.locator(".editor-post-publish-button").click()

    with browse("editor") as page:
        try_to_publish(page)
        expect(page.locator(".components-notice.is-error")).to_contain_text("likely manipulated")
        page.shoot("held")
        page.goto(f"post.php?post={fake['id']}&action=edit")
        page.get_by_label("Overrule").fill(MARKUP)
        page.shoot("overrule")
        page.get_by_role("button", name="Update").click()
        expect(page.locator(".compat-field-vouchdesk")).to_contain_text("overruled")
        page.goto("upload.php?mode=list")
        expect(page.locator(f"#post-{fake['id']} .vouchdesk q")).to_have_text(MARKUP)
        page.shoot("library")
        try_to_publish(page)
        expect(page.locator(".components-snackbar")).to_contain_text("published")
