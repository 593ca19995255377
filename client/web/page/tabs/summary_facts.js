// The parts of the summary that describe the whole recording, whatever the filters.
import { wordCount, wordPercent, wordSeconds } from "../model/units.js";
import { el, meter, withCode } from "../parts/dom.js";

/**
 * @import { Facts, Target } from "../model/data.js"
 * @import { Child } from "../parts/dom.js"
 * @import { Scene } from "../scene.js"
 */

const MOST_TARGETS = 50;
const SOUND_SHARE = 0.9;
/** From this many seconds in each second, waiting for a CPU is part of the verdict. */
const LONG_WAIT = 0.25;
const OUTCOMES = { same: "", better: "good", worse: "bad", inconclusive: "warn" };

/**
 * @param {string} title
 * @param {...Child} children
 */
export const card = (title, ...children) => el("section", { class: "card", "aria-label": title }, el("h2", "", title), ...children);

/** @param {Target} target */
function wordCpu({ cpu, cpu_used }) {
  if (cpu.quota !== null && cpu.used !== null) {
    return `${cpu.used.toFixed(2)} of ${cpu.quota.toFixed(2)} CPUs, throttled in ${wordPercent(cpu.throttled ?? 0)} of periods`;
  }
  return cpu_used === null ? "" : `${cpu_used.toFixed(2)} CPUs`;
}

/** @param {Facts} facts */
function cpusUsed({ targets }) {
  return targets.some(({ cpu_used }) => cpu_used !== null) ? targets.reduce((sum, { cpu_used }) => sum + (cpu_used ?? 0), 0) : null;
}

/**
 * @param {Scene} scene
 * @returns {[tone: string, headline: string, ...details: string[]]}
 */
function verdictOf({ comparison, model: { facts }, samples }) {
  if (comparison) return [OUTCOMES[comparison.outcome], comparison.lines[0], ...comparison.lines.slice(1)];
  const limited = facts.targets.filter((target) => target.limited);
  const endings = facts.targets.flatMap(({ name, ending }) => (ending ? [`${name}: ${ending}.`] : [])).slice(0, 3);
  if (limited.length) {
    const names = limited.map((target) => target.container ?? target.name);
    const headline = names.length === 1 ? `${names[0]} is limited by its CPU quota` : `${names.length} targets are limited by their CPU quotas`;
    return ["warn", headline, ...limited.slice(0, 3).map((target, i) => `${names[i]} used ${wordCpu(target)}.`), ...endings];
  }
  if (!samples.length) return ["warn", "No samples were taken", ...endings];
  const used = cpusUsed(facts);
  if (used === null) return ["", `A profile of ${samples.facts.event || samples.facts.unit}`, facts.is_recorded ? "Its CPU use was not measured." : "Another tool made it, so its quality is unknown.", ...endings];
  const waiting = facts.targets.filter(({ waited }) => waited >= LONG_WAIT).sort((a, b) => b.waited - a.waited);
  const hasQuota = facts.targets.some(({ cpu }) => cpu.quota !== null);
  const limit = waiting.length
    ? `${waiting[0].name}${waiting.length > 1 ? `, like ${waiting.length - 1} more,` : ""} often had to wait for a CPU: ${wordSeconds(waiting[0].waited)} in each second.`
    : hasQuota ? "Not limited by a CPU quota." : "It has no CPU quota of its own.";
  return [waiting.length ? "warn" : "", `Used ${used.toFixed(2)} CPUs over ${wordSeconds(facts.duration_s)}`, limit, ...endings];
}

/** @param {Scene} scene */
export function verdictCard(scene) {
  const [tone, headline, ...details] = verdictOf(scene);
  if (!scene.comparison) details.push(...scene.model.facts.digest.lines);
  const { filter } = scene.model.facts;
  const notes = scene.model.sides.flatMap(({ facts }) => facts.notes);
  return el(
    "section",
    { class: `card verdict ${tone}`, "aria-label": "Verdict" },
    el("h2", "", headline),
    ...details.map((line) => el("p", "", ...withCode(line))),
    filter && el("p", "note", el("span", "chip", "Filtered"), "This page holds only the samples of ", el("code", "", filter), ". CPU use is that of the whole recording."),
    ...notes.map((note) => el("p", "note", el("span", "chip", "Note"), note)),
  );
}

/** @param {Scene} scene */
export function qualityTiles({ model: { facts }, samples, comparison }) {
  if (!facts.is_recorded || comparison) return undefined;
  /** @type {(label: string, figure: string, hint: string, extra?: Child) => HTMLElement} */
  const tile = (label, figure, hint, extra) => el("div", { class: "card tile", title: hint }, el("span", "muted", label), el("strong", "", figure), extra);
  /** @type {(label: string, share: number | null, hint: string) => Child} */
  const shareTile = (label, share, hint) => share !== null && tile(label, wordPercent(share), hint, meter(share, share < SOUND_SHARE ? "warn" : "good"));
  const used = cpusUsed(facts);
  const { event, frequency_hz } = samples.facts;
  return el(
    "section",
    { class: "tiles", "aria-label": "Quality" },
    used !== null && tile("CPUs used", used.toFixed(2), "CPU time for each second of the recording", el("small", "muted", `over ${wordSeconds(facts.duration_s)}`)),
    tile("Samples", wordCount(samples.length), "How many were taken", el("small", "muted", frequency_hz ? `${event} at ${frequency_hz} Hz` : event)),
    tile("Lost", wordCount(facts.lost), "Samples that the kernel or pcd had no room for", el("small", "muted", `${wordPercent(facts.lost / (facts.lost + samples.length))} of samples`)),
    shareTile("CPU time covered", facts.cpu_coverage, "How much of the CPU time that was charged the samples account for"),
    shareTile("Whole stacks", facts.complete_stacks, "Stacks that reach their outermost frame"),
    shareTile("Named frames", facts.named_frames, "Frames whose function has a name"),
  );
}

/**
 * A hint may end in a command that can be pasted.
 * @param {string} hint
 */
function withCommand(hint) {
  const [advice, command] = hint.split(/(?<=:) (pcctl .*)/);
  return [...withCode(advice), command && el("code", "", command)];
}

/** @param {Scene} scene */
export function warningsCard({ model }) {
  const notices = model.warnings.map(({ message, hint }) =>
    el("div", "notice warn", el("p", "", message), hint && el("p", "muted", ...withCommand(hint))),
  );
  return notices.length > 0 && card("Warnings", el("div", "notices", ...notices));
}

/**
 * @param {Facts} facts
 * @param {number} nSamples
 */
function wordQuality(facts, nSamples) {
  const shares = Object.entries({ "of CPU time": facts.cpu_coverage, "whole stacks": facts.complete_stacks, named: facts.named_frames });
  const known = shares.flatMap(([name, share]) => (share === null ? [] : [`${wordPercent(share)} ${name}`]));
  return [`${wordCount(nSamples)} samples`, `${wordCount(facts.lost)} lost`, ...known].join(", ");
}

/** @param {[string, string | null | false][]} pairs */
function factList(pairs) {
  return el("dl", "", ...pairs.flatMap(([term, value]) => (value ? [el("dt", "", term), el("dd", { title: value }, value)] : [])));
}

/** @param {Scene} scene */
export function factCards({ sides }) {
  return sides.map(({ side: { facts, data }, facts: series }, i) => {
    const targets = facts.targets.filter(() => facts.is_recorded).sort((a, b) => (b.cpu_used ?? 0) - (a.cpu_used ?? 0));
    return card(
      data.label === null ? "Recording" : `${i ? "Base" : "New"}: ${data.label}`,
      factList([
        ["Started", facts.start],
        ["Length", facts.duration_s > 0 && wordSeconds(facts.duration_s)],
        ["Event", series.choice ? `${series.event} (${series.choice})` : series.event],
        ["Quality", data.label !== null && facts.is_recorded && wordQuality(facts, series.length)],
        ["Mode", facts.mode],
        ["Capture", facts.capture],
      ]),
      ...targets.slice(0, MOST_TARGETS).map((target) =>
        el(
          "div",
          "target",
          el("h3", "", target.name, el("span", "chip", target.kind), target.limited && el("span", "chip warn", "throttled")),
          factList([
            ["CPU", wordCpu(target)],
            ["Host", [target.host, target.host_system && `Linux ${target.host_system}`, target.host_cpus && `${target.host_cpus} CPUs`].filter(Boolean).join(" · ")],
            ["Container", target.container_id && `${target.container} (${target.container_id.slice(0, 12)})`],
            ["Image", target.image && `${target.image}${target.image_id ? ` (${target.image_id.slice(0, 19)}…)` : ""}`],
            ["End", target.ending],
          ]),
        ),
      ),
      targets.length > MOST_TARGETS && el("p", "muted", `And ${wordCount(targets.length - MOST_TARGETS)} more that used less CPU time.`),
    );
  });
}
