import io

import cv2
import numpy as np
import pytest

from footage import FACE_CENTRE, clip, head, picture, portrait, scenery, swaying
from vouchdesk_models.media.crop import Face, crop_face, crop_surroundings
from vouchdesk_models.media.decode import open_media
from vouchdesk_models.media.limits import Limits
from vouchdesk_models.media.mtcnn import FaceDetector
from vouchdesk_models.media.tracks import moments


class CountingDetector(FaceDetector):
    searches = 0

    def detect(self, *arguments):
        self.searches += 1
        return super().detect(*arguments)


@pytest.fixture
def detector():
    return CountingDetector()


def follow(content, detector, **limits):
    with open_media(io.BytesIO(content), Limits(**limits)) as source:
        return source, list(moments(source, detector, Limits(**limits), lambda _: None))


def tracks(seen):
    return [[sighting.track for sighting in moment.sightings] for moment in seen]


def stage(*lefts):
    frame = scenery(288, 640)
    for left in lefts:
        frame[50:242, left : left + 192] = head(192)
    return frame


def test_the_face_and_its_eyes_are_placed(detector):
    [face] = detector.detect(portrait())
    assert face.square[:2] == pytest.approx(FACE_CENTRE, abs=8)
    assert face.landmarks[:2] == pytest.approx(np.array([[204, 101], [246, 103]]), abs=5)


def test_a_close_up_that_fills_the_frame(detector):
    close = cv2.resize(portrait()[82:162, 185:265], (900, 900), interpolation=cv2.INTER_CUBIC)
    [face] = detector.detect(close)
    assert face.size > 700


def test_forty_faces(detector):
    assert len(detector.detect(np.tile(head(200), (5, 8, 1)))) == 40


def test_a_face_of_eighty_pixels_in_a_large_photo(detector):
    photo = scenery(4000, 6000)
    photo[3000:3160, 5000:5160] = head(160)
    assert any(
        face.square[:2] == pytest.approx((5080, 3073), abs=12) for face in detector.detect(photo)
    )


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (30, 30), (427, 640)])
def test_no_face(detector, shape):
    assert detector.detect(scenery(*shape)) == []


@pytest.mark.parametrize("shape", [(14, 14), (58, 330), (59, 331), (60, 332), (171, 977)])
def test_tiles_give_the_answers_of_the_whole(detector, shape):
    level = scenery(*shape)
    for tiled, whole in zip(detector._scan(level), detector._pnet(level[None]), strict=True):
        np.testing.assert_allclose(tiled, whole, atol=1e-4)


def test_the_surroundings_of_a_huge_face_are_those_of_a_smaller_copy():
    huge = cv2.resize(portrait(), None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC)
    crop = crop_surroundings(huge, 1792, 960, 9600, 300)
    expected = crop_surroundings(portrait(), 224, 120, 1200, 300)
    assert np.abs(crop.astype(int) - expected).mean() < 1.5


def test_a_crop_never_reaches_outside_the_frame():
    corner = Face(np.array([-30.0, -30, 70, 70]), np.zeros((5, 2)))
    assert np.array_equal(crop_face(portrait(), corner, 100), portrait()[:100, :100])


def test_each_person_keeps_one_track_with_few_searches(detector):
    frames = (stage(10 + index // 3, 440 - index // 3) for index in range(250))
    _, seen = follow(clip(frames), detector)
    assert tracks(seen) == [[0, 1]] * 10
    assert detector.searches <= 5


def test_a_newcomer_is_found_within_two_seconds(detector):
    faint = [cv2.addWeighted(stage(10), 1 - t, stage(10, 400), t, 0) for t in np.linspace(0, 1, 10)]
    _, seen = follow(clip([stage(10)] * 110 + faint + [stage(10, 400)] * 105), detector)
    assert tracks(seen)[6:] == [[0, 1]] * 3


def test_a_known_face_is_not_searched_for_again(detector):
    known = detector.detect(stage(10))
    [newcomer] = detector.detect(stage(10, 400), known)
    assert newcomer.box[0] > 400


def test_a_cut_starts_a_new_track_in_the_same_place(detector):
    other = portrait().copy()
    other[240:] = scenery()[240:]
    _, seen = follow(clip([portrait()] * 100 + [other] * 100), detector)
    assert tracks(seen) == [[0]] * 4 + [[1]] * 4


def test_boxes_are_steady_within_a_run(detector):
    for moment in follow(clip(swaying(portrait(), 50)), detector)[1]:
        [sighting] = moment.sightings
        assert np.ptp([face.size for face in sighting.faces]) < 1e-6


def test_faces_past_the_limit_are_a_stated_gap(detector):
    source, [moment] = follow(
        picture(np.tile(head(128), (2, 3, 1))), detector, max_faces_per_frame=4
    )
    assert len(moment.sightings) == 4
    assert "4 largest faces" in source.coverage.gaps[0]
