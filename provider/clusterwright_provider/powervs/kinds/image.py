"""Imported images. The create answers with a job, and a workspace runs one such job at a time."""

from clusterwright.powervs import marks
from clusterwright.powervs.contract.workspace import IMAGE, ImageInputs, ImageOutputs, ImageWork
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase, phase_of
from clusterwright_provider.powervs.kinds.base import Kind, Listed
from clusterwright_provider.powervs.replies import Item

_ENDED = ("completed", "failed")


class ImportJob(Listed):
    """An import job that is still running. It ends by itself, and may leave an image."""

    name = marks.IMPORT_JOB.name

    def from_item(self, place: str, item: Item) -> IbmObject:
        status = item["status"]
        words = f"{status['state']}, {status.get('progress') or 'no progress yet'}"
        return IbmObject(self.name, place, item["id"], item["operation"]["id"], Phase.LEAVING, words, item=item)

    def fetch_all(self, place: str) -> list[Item]:
        listed = self.api.power("GET", place, "~/jobs").get("jobs") or ()
        return [item for item in listed if item["status"]["state"] not in _ENDED]

    def fetch(self, place: str, key: str) -> Item | None:
        item: Item = self.api.power("GET", place, "~/jobs/{}", key)
        return None if item["status"]["state"] in _ENDED else item

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", obj.place, "~/jobs/{}", obj.key)


class Image(Kind[ImageInputs, ImageOutputs, ImageWork]):
    name = marks.IMAGE.name
    contract = IMAGE
    fixed = ("bucket", "region", "object")
    names_are_unique = False
    shows_deletion = False
    create_seconds = 12 * 60 * 60  # An import has been known to take ten hours.

    def from_item(self, place: str, item: Item) -> IbmObject:
        phase = phase_of(item["state"], ready=["active"], broken=["error", "failed", "killed"], leaving=["deleting"])
        return IbmObject(
            self.name, place, item["imageID"], item["name"], phase, item["state"], item.get("crn", ""), item
        )

    def fetch_all(self, place: str) -> list[Item]:
        """Leaves out stock images. They belong to IBM, although a workspace lists any that it has used."""
        listed = self.api.power("GET", place, "~/images").get("images") or ()
        return [item for item in listed if (item.get("specifications") or {}).get("imageType") != "stock"]

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/images/{}", key))

    def busy(self, place: str, inputs: ImageInputs) -> str:
        return next((f"the job for {job.name} ({job.status})" for job in ImportJob(self.api).find(place)), "")

    def create(self, place: str, name: str, inputs: ImageInputs, work: ImageWork, wait: Wait) -> IbmObject:
        body = {
            "imageName": name,
            "bucketName": inputs["bucket"],
            "region": inputs["region"],
            "imageFilename": inputs["object"],
            "bucketAccess": "private" if work.get("accessKey") else "public",
            "accessKey": work.get("accessKey") or None,
            "secretKey": work.get("secretKey") or None,
        }
        job = self.api.power("POST", place, "~/cos-images", body=body)["id"]
        while True:
            status = self.api.power("GET", place, "~/jobs/{}", job)["status"]
            if status["state"] == "failed":
                raise Failure(
                    f"IBM could not import {inputs['bucket']}/{inputs['object']} ({status.get('message')}). "
                    "Check the image's bucket, region, object and keys, then run `pulumi up` again."
                )
            if status["state"] == "completed" and (found := [obj for obj in self.find(place) if obj.name == name]):
                return found[0]
            self.api.memory.pace.pause(wait, f"the import of {inputs['object']} ({status['state']})")

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", obj.place, "~/images/{}", obj.key)
