"""Imported images. The create answers with a job, and a workspace runs one such job at a time."""

from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.powervs.api import Item
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Listed, Phase, phase_of

_ENDED = ("completed", "failed")


class ImportJob(Listed):
    """A job that is still running. It ends by itself, and may leave an image."""

    name = marks.IMPORT_JOB.name

    def seen(self, place: str, item: Item) -> IbmObject:
        status = item["status"]
        words = f"{status['state']}, {status.get('progress') or 'no progress yet'}"
        return IbmObject(self.name, place, item["id"], item["operation"]["id"], Phase.LEAVING, words, item=item)

    def fetch_all(self, place: str) -> list[Item]:
        listed = self.api.power("GET", place, "~/jobs").get("jobs") or ()
        return [item for item in listed if item["status"]["state"] not in _ENDED]

    def fetch(self, place: str, key: str) -> Item | None:
        item: Item = self.api.power("GET", place, "~/jobs/{}", key)
        return None if item["status"]["state"] in _ENDED else item

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", seen.place, "~/jobs/{}", seen.key)


class Image(Kind):
    name = marks.IMAGE.name
    fixed = ("bucket", "region", "object")
    transient = ("accessKey", "secretKey")
    names_are_unique = False
    shows_deletion = False
    create_seconds = 12 * 60 * 60  # one was seen to take ten hours

    def seen(self, place: str, item: Item) -> IbmObject:
        phase = phase_of(item["state"], ready=["active"], broken=["error", "failed", "killed"], leaving=["deleting"])
        return IbmObject(
            self.name, place, item["imageID"], item["name"], phase, item["state"], item.get("crn", ""), item
        )

    def fetch_all(self, place: str) -> list[Item]:
        """A stock image is IBM's, although a workspace that has used one lists it."""
        listed = self.api.power("GET", place, "~/images").get("images") or ()
        return [item for item in listed if (item.get("specifications") or {}).get("imageType") != "stock"]

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/images/{}", key))

    def busy(self, place: str, inputs: Inputs) -> str:
        return next((f"the job for {job.name} ({job.words})" for job in ImportJob(self.api).find(place)), "")

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        body = {
            "imageName": name,
            "bucketName": inputs["bucket"],
            "region": inputs["region"],
            "imageFilename": inputs["object"],
            "bucketAccess": "private" if inputs["accessKey"] else "public",
            "accessKey": inputs["accessKey"] or None,
            "secretKey": inputs["secretKey"] or None,
        }
        job = self.api.power("POST", place, "~/cos-images", body=body)["id"]
        while True:
            status = self.api.power("GET", place, "~/jobs/{}", job)["status"]
            if status["state"] == "failed":
                raise Failure(
                    f"IBM could not import {inputs['bucket']}/{inputs['object']} ({status.get('message')}). "
                    "Check the image's bucket, region, object and keys, then run `pulumi up` again."
                )
            if status["state"] == "completed" and (found := [seen for seen in self.find(place) if seen.name == name]):
                return found[0]
            wait.pause(f"the import of {inputs['object']} ({status['state']})")

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", seen.place, "~/images/{}", seen.key)
