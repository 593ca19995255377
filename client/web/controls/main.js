// What `pcctl web` adds to the page: a home with containers and profiles, and the way between them.
import { catalog } from "./catalog.js";
import { containersCard, listContainers } from "./containers.js";
import { attempt, make } from "./elements.js";
import { historyCard, listHistory } from "./history.js";
import { here, moves, replace } from "./place.js";
import { profilesCard } from "./profiles.js";
import { page, showPlace } from "./viewer.js";

const home = make("div", { className: "web-home", hidden: true }, containersCard, profilesCard, historyCard);
page.blank.append(home);

/** @param {boolean} keepView */
function arrive(keepView) {
  const { profile, base } = here();
  home.hidden = Boolean(profile || base);
  if (!home.hidden) attempt(async () => listHistory(await listContainers()));
  attempt(() => showPlace(keepView));
}

moves.addEventListener("move", () => arrive(false));
addEventListener("focus", () => attempt(() => catalog.refresh()));

attempt(async () => {
  await catalog.refresh();
  const [first, second] = catalog.now.profiles;
  const isFirstVisit = document.querySelector('meta[name="token"]:not([content=""])');
  if (isFirstVisit && first && !second && !location.search) replace({ profile: `${first.id}` });
  arrive(true);
});
