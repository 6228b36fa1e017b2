// The page's behaviour. Results are kept here as blobs, so a download never expires.

const $ = (selector) => document.querySelector(selector);
const settings = await (await fetch("settings")).json();
const STOPPED = "The server does not answer. Start `srgan app` again.";

function say(status, text, isError = false) {
  status.textContent = text;
  status.classList.toggle("error", isError);
}

// A reply's values, with `url(name)` for its files and `release()` to free them.
async function ask(action, query, body) {
  const request = { method: "POST", body, headers: { "X-Srgan": "1" } };
  const response = await fetch(`${action}?${new URLSearchParams(query)}`, request).catch(() => {
    throw new Error(STOPPED);
  });
  if (!response.ok) throw new Error(await response.text());
  const files = await response.formData();
  const urls = [];
  return {
    ...JSON.parse(await files.get("values").text()),
    isVideo: files.get("result")?.type.startsWith("video"),
    url: (name) => urls[urls.push(URL.createObjectURL(files.get(name))) - 1],
    release: () => urls.forEach(URL.revokeObjectURL),
  };
}

// Smoothing would hide the pixels of a picture that is shown larger than it is.
const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    target.classList.toggle("enlarged", target.clientWidth > target.naturalWidth);
  }
});

async function showPicture(image, url) {
  image.src = url;
  await image.decode().catch(() => {});
  sizes.unobserve(image);
  sizes.observe(image);
}

async function faceSide(reply, face, side) {
  const { picture, size, expression, irises, blink } = face[side];
  const figure = document.importNode($("#side").content.firstElementChild, true);
  const [link, image, marks, caption] = figure.querySelectorAll("a, img, svg, figcaption");
  link.href = reply.url(picture);
  image.alt = `Face ${face.number}, ${side}`;
  caption.textContent = `${image.alt} (${size.join(" x ")}): ${expression}`;
  marks.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  marks.classList.add(blink ? "closed" : "open");
  for (const [x, y] of irises) {
    const circle = marks.appendChild(document.createElementNS(marks.namespaceURI, "circle"));
    const r = Math.hypot(irises[0][0] - irises[1][0], irises[0][1] - irises[1][1]) / 10;
    for (const [name, value] of Object.entries({ cx: x, cy: y, r })) circle.setAttribute(name, value);
  }
  await showPicture(image, link.href);
  return figure;
}

function faceCards(reply) {
  return Promise.all(reply.faces.map(async (face) => {
    const card = Object.assign(document.createElement("div"), { className: "face" });
    card.append(...await Promise.all(["before", "after"].map((side) => faceSide(reply, face, side))));
    return card;
  }));
}

// A photo or a video

let shown = null; // The file, model and reply on display.
let wanted = null; // The file and model asked for last.
let isBusy = false;

function offerDownload(isOffered) {
  const link = $("#download");
  link.setAttribute("aria-disabled", !isOffered);
  if (isOffered) Object.assign(link, { href: shown.result, download: shown.reply.download });
  else link.removeAttribute("href");
}

// Without a level, it goes to the chosen model's own.
function setSharpness(level) {
  const own = settings.sharpness[$("#model").value];
  Object.assign($("#sharpness"), { disabled: own === undefined, value: level || (own ?? 0) });
}

async function showResult(job, reply) {
  const cards = await faceCards(reply);
  await Promise.all(["before", "after"].map((side) => showPicture($(`#slider .${side}`), reply.url(reply[side]))));
  shown?.reply.release();
  shown = { ...job, reply, result: reply.url("result") };
  const { naturalWidth, naturalHeight } = $("#slider .after");
  $("#slider").style.setProperty("--shape", naturalWidth / naturalHeight);
  $("#video").hidden = !reply.isVideo;
  if (reply.isVideo) $("#video").src = shown.result;
  else $("#video").pause();
  $("#faces").replaceChildren(...cards);
  $("#result").hidden = false;
}

// One request at a time, and only the answer to the latest wish is shown.
async function enhance(file) {
  const sharpness = $("#sharpness").disabled ? "" : $("#sharpness").value;
  wanted = { file, model: $("#model").value, sharpness };
  offerDownload(false);
  say($("#status"), `Working on ${file.name} with ${wanted.model}…`);
  if (isBusy) return;
  isBusy = true;
  let job, message, failed;
  while (job !== wanted) {
    job = wanted;
    try {
      if (job.file.size > settings.maxBytes) {
        throw new Error(`${job.file.name}: over this page's limit of 30 MB. Use \`srgan upscale\`.`);
      }
      const query = { name: job.file.name, model: job.model, sharpness: job.sharpness };
      const reply = await ask("enhance", query, job.file);
      if (job === wanted) await showResult(job, reply);
      [message, failed] = [`${job.file.name}, by ${job.model}. ${reply.notes.join(" ")}`, false];
    } catch (error) {
      [message, failed] = [error.message, true];
    }
  }
  isBusy = false;
  if (failed && shown) {
    message += ` The result below is still that of ${shown.file.name}, by ${shown.model}.`;
    $("#model").value = shown.model;
    setSharpness(shown.sharpness);
    wanted = shown;
  }
  say($("#status"), message, failed);
  offerDownload(Boolean(shown));
}

$("#file").onchange = ({ target }) => {
  if (target.files.length) enhance(target.files[0]);
  target.value = "";
};
$("#sharpness").onchange = () => wanted && enhance(wanted.file);
$("#model").onchange = () => {
  setSharpness();
  if (wanted) enhance(wanted.file);
};
$("#slider input").oninput = ({ target }) => $("#slider").style.setProperty("--at", `${target.value}%`);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  const { files } = event.dataTransfer;
  openTab("photo");
  if (files.length === 1) enhance(files[0]);
  else say($("#status"), "Drop one photo or video at a time. `srgan upscale` takes many.", true);
};

// The camera

let camera = null; // A token while it is on or starting, which then holds its stream.

function cameraFrame() {
  const { videoWidth, videoHeight } = $("#camera");
  const canvas = new OffscreenCanvas(videoWidth, videoHeight);
  canvas.getContext("2d", { alpha: false }).drawImage($("#camera"), 0, 0);
  return canvas.convertToBlob({ type: "image/png" });
}

function stopCamera(reason = "The camera is off.", isError = false) {
  if (!camera) return;
  camera.stream?.getTracks().forEach((track) => track.stop());
  camera = null;
  Object.assign($("#camera"), { srcObject: null, hidden: true });
  $("#start").textContent = "Start the camera";
  $("#snap").disabled = true;
  $("#live-faces").replaceChildren();
  say($("#live-status"), reason, isError);
}

async function runCamera() {
  const own = camera = { session: crypto.randomUUID() };
  let last = null;
  $("#start").textContent = "Stop the camera";
  say($("#live-status"), "Starting the camera…");
  try {
    own.stream = await navigator.mediaDevices.getUserMedia({ video: true });
    if (camera !== own) return;
    Object.assign($("#camera"), { srcObject: own.stream, hidden: false });
    await $("#camera").play();
    $("#snap").disabled = false;
    while (camera === own) {
      const query = { session: own.session, model: $("#live-model").value };
      const reply = await ask("watch", query, await cameraFrame());
      const cards = await faceCards(reply);
      last?.release();
      last = reply;
      if (camera !== own) break;
      $("#live-faces").replaceChildren(...cards);
      say($("#live-status"), ["The camera is on.", ...reply.notes].join(" "));
    }
  } catch (error) {
    if (camera === own) stopCamera(`The camera is off: ${error.message}`, true);
  } finally {
    own.stream?.getTracks().forEach((track) => track.stop());
    last?.release();
  }
}

$("#start").onclick = () => (camera ? stopCamera() : runCamera());
$("#snap").onclick = async () => {
  const photo = new File([await cameraFrame()], "camera.png");
  openTab("photo");
  enhance(photo);
};
document.onvisibilitychange = () => document.hidden && stopCamera();

// The tabs and the models

function openTab(name) {
  if (name !== "live") stopCamera();
  for (const tab of document.querySelectorAll("[role=tab]")) {
    const panel = tab.getAttribute("aria-controls");
    tab.setAttribute("aria-selected", panel === name);
    $(`#${panel}`).hidden = panel !== name;
  }
}

for (const tab of document.querySelectorAll("[role=tab]")) {
  tab.onclick = () => openTab(tab.getAttribute("aria-controls"));
}
for (const select of [$("#model"), $("#live-model")]) {
  for (const [name, text] of Object.entries(settings.models)) select.add(new Option(`${name}: ${text}`, name));
}
$("#live-model").value = "face-x2-fast";
setSharpness();
