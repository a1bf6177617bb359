// The controls around the easel.
import { Easel } from "./easel.js";
import { ask, inTurn, showTrouble } from "./link.js";

const JUDGE_AFTER_MS = 500; // of no painting
const byId = (id) => document.getElementById(id);
const easel = new Easel(byId("easel"), painted);
const frames = new Map(); // those that were painted on, by index, so that each has one copy of its shapes
let undoable = []; // a frame, and its shapes before a change
let outline;
let chosen = 0; // the class
let wanted = 0; // the frame, which may not have come yet
let judgeTimer;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function loaded(url) {
  if (!url) return null;
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  return image;
}

function say(id, sentences) {
  byId(id).replaceChildren(...sentences.map((sentence) => element("p", sentence)));
}

function showClasses() {
  easel.colours = new Map(outline.classes.map(({ name, colour }) => [name.toLowerCase(), colour]));
  byId("classes").replaceChildren(...outline.classes.map(({ name, colour, role }, index) => {
    const button = element("button", name, element("small", role || "keep off"));
    button.style.setProperty("--colour", colour);
    return Object.assign(button, { role: "radio", title: index < 9 ? index + 1 : "", onclick: () => choose(index) });
  }));
  choose(chosen);
}

function choose(index, erasing = false) {
  const entry = outline.classes[index];
  if (!entry) return;
  chosen = index;
  easel.brush = erasing ? null : entry.name;
  byId("eraser").ariaPressed = erasing;
  [...byId("classes").children].forEach((button, other) => (button.ariaChecked = other === index && !erasing));
  for (const key of ["name", "colour", "role"]) byId(`class-${key}`).value = entry[key];
  byId("change").textContent = `Change ${entry.name}`;
}

function showPlace() {
  const { index, name } = easel.frame;
  byId("taught").replaceChildren(...outline.taught.map((value) => Object.assign(element("option"), { value })));
  byId("where").textContent = `${name}, frame ${index + 1} of ${outline.frames}. ${outline.taught.length} painted, and saved in ${outline.folder}.`;
  byId("undo").disabled = !undoable.length;
}

function goTo(index) {
  wanted = byId("scrub").value = Math.min(Math.max(index, 0), outline.frames - 1);
  const asked = wanted;
  return inTurn(async () => {
    if (asked !== wanted) return; // the user has scrubbed on
    const answer = await ask(`frames/${asked}`);
    const [picture, overlay] = await Promise.all([answer.picture, answer.overlay].map(loaded));
    easel.frame = Object.assign(frames.get(asked) ?? answer, { index: asked, picture, overlay });
    easel.draw();
    showPlace();
  });
}

function painted(frame, before) {
  if (easel.frame.index === frame.index) easel.frame = frame; // it may have been fetched again during the stroke
  undoable.push([frame, before]);
  save(frame);
}

function save(frame) {
  frames.set(frame.index, frame);
  showTrouble("");
  say("written", []);
  const shapes = frame.shapes;
  inTurn(async () => {
    const answer = await ask(`frames/${frame.index}`, "PUT", { shapes, version: frame.version });
    outline.taught = answer.taught;
    Object.assign(frame, { version: answer.version, overlay: await loaded(answer.overlay) });
    easel.draw();
    showPlace();
    judgeSoon();
  }, startAfresh);
}

// The server's shapes are not those here any more.
function startAfresh() {
  frames.clear();
  undoable = [];
  goTo(wanted);
}

async function judge() {
  const findings = await ask("findings");
  say("findings", findings.sentences);
  return findings.next;
}

function judgeSoon() {
  clearTimeout(judgeTimer);
  judgeTimer = setTimeout(() => judge().catch(() => {}), JUDGE_AFTER_MS);
}

function undo() {
  if (!undoable.length || easel.locked) return;
  const [frame, before] = undoable.pop();
  frame.shapes = before;
  save(frame);
  if (frame.index === wanted) easel.draw();
  else goTo(frame.index);
}

function toggleOverlay() {
  byId("tint").ariaPressed = easel.tinted = !easel.tinted;
  easel.draw();
}

const toggleEraser = () => choose(chosen, easel.brush !== null);
const next = () => inTurn(async () => void goTo((await judge()).find((index) => index !== wanted) ?? wanted));

byId("scrub").oninput = (event) => goTo(Number(event.target.value));
byId("next").onclick = next;
byId("undo").onclick = undo;
byId("eraser").onclick = toggleEraser;
byId("tint").onclick = toggleOverlay;

byId("class-form").onsubmit = (event) => {
  event.preventDefault();
  const old = outline.classes[chosen];
  const adding = event.submitter.value === "add";
  const entry = { name: byId("class-name").value.trim(), colour: byId("class-colour").value, role: byId("class-role").value };
  if (adding && entry.colour === old.colour) entry.colour = outline.spare_colour;
  showTrouble("");
  inTurn(async () => {
    outline = await ask("classes", "PUT", { old_name: adding ? null : old.name, entry });
    if (adding) chosen = outline.classes.length - 1;
    showClasses();
    if (!adding && entry.name !== old.name) startAfresh();
    else goTo(wanted);
    judgeSoon();
  });
};

byId("write").onclick = async () => {
  byId("write").disabled = easel.locked = true;
  showTrouble("");
  say("written", ["Training on your strokes."]);
  await inTurn(async () => say("written", (await ask("model", "POST")).sentences), () => say("written", []));
  byId("write").disabled = easel.locked = false;
  goTo(wanted);
};

const KEYS = { e: toggleEraser, z: undo, o: toggleOverlay, n: next, arrowleft: () => goTo(wanted - 1), arrowright: () => goTo(wanted + 1) };
addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  const action = /^[1-9]$/.test(key) ? () => choose(key - 1) : KEYS[key];
  if (!action || !easel.frame || isShortcut || event.target.closest("form")) return;
  event.preventDefault();
  action();
});

inTurn(async () => {
  outline = await ask("outline");
  byId("scrub").max = outline.frames - 1;
  showClasses();
  goTo((await judge())[0]);
});
