/** How much of something is used. Its colour warns near the end, unless being full is what is wanted. */
export function Meter({
  label,
  share,
  calm,
  children,
}: {
  label: string;
  share: number;
  calm?: boolean;
  children: string;
}) {
  const tone = calm || share < 0.8 ? "" : share < 0.99 ? "warn" : "bad";
  return (
    <div className={`meter ${tone}`}>
      <progress aria-label={label} value={Math.min(share, 1)} />
      <small>{children}</small>
    </div>
  );
}
