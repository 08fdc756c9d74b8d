"""Images, documents and uploads that the real SDKs sent are drawn and saved, by the server and by an exported file."""

import base64
import random
import struct
import threading
import zlib
from pathlib import Path

import anthropic
import boto3
import botocore.config
import httpx
import openai
import pytest
from google import genai
from playwright.sync_api import expect

from support.conversations import record, says, turn, user
from support.provider import Provider, model
from support.shell import Shell
from support.viewing import shown
from wiretape.settings.table import Settings
from wiretape.viewer import steps
from wiretape.viewer.api import Api
from wiretape.viewer.exporting import export_html
from wiretape.viewer.server import ViewerServer
from wiretape_store.step import Ending, Frame


def png(width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (b"\0" + bytes(each for x in range(width) for each in (x % 256, y % 256, 200)) for y in range(height))
    head = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", head)
        + chunk(b"IDAT", zlib.compress(b"".join(rows)))
        + chunk(b"IEND", b"")
    )


IMAGE = png(250, 150)
PDF = b"%PDF-1.7\n" + random.Random(1).randbytes(3000) + b"\n%%EOF"
LARGE = random.Random(2).randbytes(steps.MOST_BYTES + 1000)
AWS_KEYS = {"aws_access_key_id": "dummy", "aws_secret_access_key": "dummy", "region_name": "us-east-1"}
PAGE = b"<script>window.planted = 1</script><img src=x id=planted>"


def in_base64(data):
    return base64.b64encode(data).decode()


def send_with_openai(url):
    client, image, pdf = openai.OpenAI(api_key="dummy", base_url=f"{url}/v1"), in_base64(IMAGE), in_base64(PDF)
    parts = [
        {"type": "text", "text": "What do these show?"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}},
        {"type": "file", "file": {"filename": "chat.pdf", "file_data": f"data:application/pdf;base64,{pdf}"}},
    ]
    client.chat.completions.create(model="m", messages=[user(parts)])
    parts = [
        {"type": "input_image", "image_url": f"data:image/png;base64,{image}"},
        {"type": "input_file", "filename": "responses.pdf", "file_data": pdf},
    ]
    client.responses.create(model="m", input=[user(parts)])


def send_with_anthropic(url):
    def source(kind, data):
        return {"type": "base64", "media_type": kind, "data": in_base64(data)}

    parts = [
        {"type": "image", "source": source("image/png", IMAGE)},
        {"type": "document", "title": "Report v1.2", "source": source("application/pdf", PDF)},
    ]
    anthropic.Anthropic(api_key="dummy", base_url=url).messages.create(model="m", max_tokens=9, messages=[user(parts)])


def send_with_gemini(url):
    parts = [genai.types.Part.from_bytes(data=IMAGE, mime_type="image/png")]
    parts += [genai.types.Part.from_bytes(data=PDF, mime_type="application/pdf")]
    with genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url}) as client:
        client.models.generate_content(model="m", contents=parts)


def send_with_boto3(url):
    client = boto3.client("bedrock-runtime", endpoint_url=url, config=botocore.config.Config(proxies={}), **AWS_KEYS)
    image = {"image": {"format": "png", "source": {"bytes": IMAGE}}}
    document = {"document": {"format": "pdf", "name": "Invoice 17", "source": {"bytes": PDF}}}
    client.converse(modelId="m", messages=[user([image, document])])


def upload(url, folder):
    client = openai.OpenAI(api_key="dummy", base_url=f"{url}/v1")
    client.files.create(file=('Größe "100%25".pdf', PDF, "application/pdf"), purpose="user_data")
    client.files.create(file=("talk.wav", LARGE, "audio/wav"), purpose="user_data")
    anthropic.Anthropic(api_key="dummy", base_url=url).beta.files.upload(file=("../<b>.html", PAGE, "text/html"))
    (folder / "manual.pdf").write_bytes(PDF)
    with genai.Client(api_key="dummy", vertexai=False, http_options={"base_url": url}) as client:
        client.files.upload(file=folder / "manual.pdf")


def put_in_a_bucket(tap, provider):
    """Over TLS, boto3 sends a file in chunks, with a checksum after them."""
    config = botocore.config.Config(proxies={"https": tap.url}, s3={"addressing_style": "path"})
    client = boto3.client("s3", endpoint_url=provider.https, config=config, verify=tap.ca, **AWS_KEYS)
    client.put_object(Bucket="b", Key="in/my scan.pdf", Body=PDF)
    assert provider.calls[-1].header("content-encoding") == "aws-chunked"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The addresses of one recording: steps 1 to 5 are model calls, and the rest are uploads."""
    sh, provider = Shell(tmp_path_factory.mktemp("media")), Provider()

    def answer(call):
        if command := call.header("x-goog-upload-command"):
            status = "active" if command == "start" else "final"
            return call.reply(
                {"file": {}}, headers=[("X-Goog-Upload-URL", f"{url}/more"), ("X-Goog-Upload-Status", status)]
            )
        return call.reply() if call.method == "PUT" else model(call)

    provider.answer = answer
    with sh.tap("record", "r") as tap:
        url = f"{tap.url}/http/127.0.0.1:{provider.port}"
        for send in (send_with_openai, send_with_anthropic, send_with_gemini, send_with_boto3):
            send(url)
        upload(url, sh.folder)
        put_in_a_bucket(tap, provider)
    provider.stop()
    (file := sh.folder / "r.html").write_bytes(export_html(sh.store, [sh.store.open("r")], Settings()))
    with ViewerServer(("127.0.0.1", 0), Api(sh.store, Settings())) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield {"served": server.url, "exported": file.as_uri()}
        server.shutdown()


@pytest.fixture(params=["served", "exported"])
def step(request, recorded, page):
    def go(place):
        page.goto(f"{recorded[request.param]}#/run/r/{place}")
        return shown(page, place)

    return go


def saved(holder):
    """The name and the bytes of what its last Save button gives."""
    with holder.page.expect_download() as download:
        holder.get_by_role("button", name="Save").last.click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()


def test_each_sdks_image_is_drawn_and_its_document_is_saved_under_its_name(step):
    assert set(base64.urlsafe_b64encode(IMAGE)) & set(b"-_")  # As Gemini's SDK spells it.
    for number, name in enumerate(["chat", "responses", "Report v1.2", "attachment", "Invoice 17"], 1):
        content = step(f"{number}/")
        expect(content.locator("img")).to_have_js_property("naturalWidth", 250)
        assert saved(content) == (f"{name}.pdf", PDF)


def test_an_image_is_enlarged_and_saved(step, page):
    step("4/").get_by_label("Enlarge the image").click()
    dialog = page.get_by_role("dialog")
    assert dialog.locator("img").bounding_box()["width"] > 1000
    assert saved(dialog) == ("attachment.png", IMAGE)
    dialog.get_by_label("Actual size").click()
    assert dialog.locator("img").bounding_box()["width"] == 250
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)


def test_an_upload_is_saved_whole_under_its_name_and_is_never_rendered(step, page):
    expect(content := step("6/")).to_contain_text("purposeuser_data")
    expect(content.locator(".attachment strong")).to_have_text('Größe "100%25".pdf')
    assert saved(content) == ("Größe _100%25_.pdf", PDF)
    assert saved(step("7/")) == ("talk.wav", LARGE)
    expect((content := step("8/")).locator(".attachment")).to_contain_text("../<b>.html")
    assert saved(content) == ("_b_.html", PAGE)
    assert (page.evaluate("window.planted"), len(page.context.pages)) == (None, 1)
    assert saved(step("10/")) == ("manual.pdf", PDF)
    assert saved(step("11/")) == ("my scan.pdf", PDF)


def test_line_ends_and_quotes_in_an_uploads_names_are_read_back_and_kept_off_the_disk(store, visit):
    files = {'the "scan"': ("one\r\ntwo%0a.pdf\n", PDF, "application/pdf")}
    request = httpx.Request("POST", "https://api.example.test/v1/files", files=files)
    assert b'filename="one%0D%0Atwo%0a.pdf%0A"' in request.read()
    options = {"url": str(request.url), "headers": (("content-type", request.headers["content-type"]),)}
    record(store, "r", [(request.content, {}, options)])
    content = shown(visit("run/r/1"), "1/")
    expect(content.locator(".form-fields dt")).to_have_text('the "scan"')
    expect(content.locator(".attachment strong")).to_have_text("one two%0a.pdf")
    assert saved(content) == ("one__two%0a.pdf", PDF)


def test_raw_shows_a_binary_body_to_its_end(step):
    content = step("10/raw")
    expect(content.locator(".hex")).to_contain_text("25 50 44 46")
    content.get_by_role("button", name="Show more").click()
    rows = content.locator(".hex").text_content().splitlines()
    assert bytes.fromhex("".join(row[8:55] for row in rows)) == PDF


def test_an_image_goes_by_its_bytes_and_a_drawing_or_a_broken_file_is_not_drawn(store, visit):
    drawing = in_base64(b"<svg xmlns='http://www.w3.org/2000/svg'/>")
    files = [("a\u202egnp.svg", f"data:image/png;base64,{drawing}"), ("broken.pdf", "no base64!")]
    parts = [{"type": "file", "file": {"filename": name, "file_data": data}} for name, data in files]
    ollama = {"model": "m", "messages": [user("What is it?") | {"images": [in_base64(IMAGE)]}]}
    answer = {"model": "m", "message": says("A square."), "done": True}
    record(store, "r", [(ollama, answer, {"url": "http://localhost:11434/api/chat"}), turn([user(parts)], says("No."))])
    expect(shown(page := visit("run/r/1"), "1/").locator("img")).to_have_js_property("naturalWidth", 250)
    page.keyboard.press("j")
    expect((content := shown(page, "2/")).locator("img")).to_have_count(0)
    assert saved(content.locator(".attachment").first)[0] == "a_gnp.svg"
    content.get_by_role("button", name="Save").last.click()
    expect(content.get_by_role("alert")).to_contain_text("not valid base64")


def test_a_binary_message_on_a_websocket_opens_to_its_bytes(store, visit):
    writer = record(store, "r", [], close=False)
    socket = writer.begin(0, "GET", "https://api.example.test/realtime", (("Upgrade", "websocket"),))
    socket.respond(1, 101, "", ())
    socket.data(10, "response", b"hello", Frame.TEXT)
    socket.data(20, "response", b"\xff" * 800 + b"the end", Frame.BINARY)
    socket.end_request(30)
    socket.end(40, Ending.COMPLETE)
    writer.close(50)
    content = shown(visit("run/r/1"), "1/")
    content.locator(".chunk summary").last.click()
    expect(content.locator(".hex")).to_contain_text("000320  74 68 65 20 65 6e 64")
