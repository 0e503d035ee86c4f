const AFTER_A_CLICK_MS = 2000;
const IF_UNANSWERED_MS = 10000;

export default function ({ data, parentElement, setTriggerValue }) {
  let timer;
  const arm = (ms) => (clearTimeout(timer), (timer = setTimeout(() => (arm(IF_UNANSWERED_MS), setTriggerValue("tick", true)), ms)));
  const yieldToClick = () => arm(Math.max(data.ms, AFTER_A_CLICK_MS));
  arm(data.ms);
  addEventListener("pointerdown", yieldToClick, true);
  return untilNextDrawing(parentElement, () => (clearTimeout(timer), removeEventListener("pointerdown", yieldToClick, true)));
}
