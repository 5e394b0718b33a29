"""Images, their import jobs, and SSH keys."""

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.workspaces import crn_in, entered
from clusterwright_sandbox.ibm.world import Body, Refusal, new_id, timestamp

route = routes("power", "/power/<region>")

STOCK_IMAGE = {
    "imageID": "6a1c4e58-0000-4000-8000-000000000010",
    "name": "CentOS-Stream-10",
    "state": "active",
    "specifications": {"imageType": "stock"},
}
_ACCOUNT_KEY = {"name": "ops", "sshKey": "ssh-rsa AAAAB3NzaC1yc2E= ops"}  # every account starts with this key
_PUBLIC_BUCKET = "power-oss-bucket"
_QUEUE_SECONDS, IMPORT_SECONDS, _DELETE_SECONDS = 300, 840, 30


@route("POST ~/cos-images", 202, [Mode.END_IN_ERROR, Mode.SLOW])
def import_image(call: Call, workspace: str) -> Body:
    world, place, key, image = call.world, entered(call, workspace), new_id(), new_id()
    body = call.fields("imageName bucketName imageFilename region", "bucketAccess accessKey secretKey storageType")
    name = body["imageName"]
    check_name(body["imageFilename"], r".+\.(ova|ova\.gz|tar|tar\.gz|tgz)", 1024, "imageFilename")
    if body.get("bucketAccess", "private") == "private":
        call.fields("accessKey secretKey", " ".join(body))
    if any(not job.notes.get("only_a_record") for job in world.all("job", workspace)):
        raise Refusal(409, "another import, export or capture is in progress for this cloud instance")
    if call.switched(Switch.UNIQUE_NAMES) and any(
        other.body["name"] == name for other in world.all("image", workspace)
    ):
        raise Refusal(409, f"an image named {name} already exists")
    operation = {"id": name, "action": "import", "target": "image"}
    status = {"state": "queued", "progress": "none", "message": ""}
    job = world.add("job", key, workspace, {"id": key, "operation": operation, "status": status})
    job.listed_from = 0
    fails = call.ends_in_error or not (body["bucketName"].partition("/")[0] == _PUBLIC_BUCKET or "accessKey" in body)
    shown = {"imageID": image, "name": name, "state": "queued", "crn": crn_in(place, "image", image)}
    shown |= {"creationDate": timestamp(), "specifications": {"imageType": "import"}}

    def start() -> None:
        status.update(state="running", progress="imageDownload")
        if not fails:
            world.add("image", image, workspace, shown)

    def finish() -> None:
        job.notes["only_a_record"], shown["state"] = True, "active"
        reason = f"could not read {body['imageFilename']} from bucket {body['bucketName']}: access denied"
        status.update({"state": "failed", "message": reason} if fails else {"state": "completed"})

    world.after(_QUEUE_SECONDS, start, call.delay)
    world.after(IMPORT_SECONDS, finish, call.delay)
    return {"id": key, "href": f"/jobs/{key}"}


@route("GET ~/jobs")
def list_jobs(call: Call, workspace: str) -> Body:
    return {"jobs": [job.body for job in call.world.listed("job", entered(call, workspace).id)]}


@route("GET ~/jobs/<key>")
def get_job(call: Call, workspace: str, key: str) -> Body:
    return call.world.need("job", key, entered(call, workspace).id).body


@route("GET ~/images")
def list_images(call: Call, workspace: str) -> Body:
    return {"images": [image.body for image in call.world.listed("image", entered(call, workspace).id)]}


@route("GET ~/stock-images")
def list_stock_images(call: Call, workspace: str) -> Body:
    entered(call, workspace)
    return {"images": [STOCK_IMAGE]}


@route("GET ~/images/<key>")
def get_image(call: Call, workspace: str, key: str) -> Body:
    return call.world.need("image", key, entered(call, workspace).id).body


@route("DELETE ~/images/<key>")
def delete_image(call: Call, workspace: str, key: str) -> Body:
    image = call.world.need("image", key, entered(call, workspace).id)
    if image.body["state"] != "active":
        raise Refusal(400, f"image {key} is still being imported")
    call.world.after(_DELETE_SECONDS, lambda: call.world.drop(image))
    return {}


def key_names(call: Call, workspace: str) -> set[str]:
    return {_ACCOUNT_KEY["name"], *(key.body["name"] for key in call.world.all("ssh-key", workspace))}


@route("POST /v1/ssh-keys", 201)
def create_ssh_key(call: Call) -> Body:
    body, key, workspace = call.fields("name sshKey", "description visibility"), new_id(), entered(call).id
    if check_name(body["name"], r"[\w-]+( +[\w-]+)*", 128) in key_names(call, workspace):
        raise Refusal(409, f"ssh key {body['name']} already exists")
    if not body["sshKey"].startswith("ssh-rsa "):
        raise Refusal(422, "sshKey is not a valid RSA public key")
    return call.world.add("ssh-key", key, workspace, body | {"id": key, "primaryWorkspace": True}).body


@route("GET /v1/ssh-keys")
def list_ssh_keys(call: Call) -> Body:
    shared = _ACCOUNT_KEY | {"id": "ops", "visibility": "account", "primaryWorkspace": False}
    return {"sshKeys": [shared, *(key.body for key in call.world.listed("ssh-key", entered(call).id))]}


@route("GET /v1/ssh-keys/<key>")
def get_ssh_key(call: Call, key: str) -> Body:
    return call.world.need("ssh-key", key, entered(call).id).body


@route("DELETE /v1/ssh-keys/<key>")
def delete_ssh_key(call: Call, key: str) -> Body:
    call.world.drop(call.world.need("ssh-key", key, entered(call).id))
    return {}


@route("GET /pcloud/v1/tenants/<tenant>/sshkeys")
def list_account_ssh_keys(call: Call, tenant: str) -> Body:
    entered(call)  # The path names no workspace, but IBM's own client sends the CRN of one.
    if tenant != call.account:
        raise Refusal(403, f"tenant {tenant} is not this token's account")
    return {"sshKeys": [_ACCOUNT_KEY]}
