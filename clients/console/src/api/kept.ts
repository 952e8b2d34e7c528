import { createContext, type Dispatch, type SetStateAction, use, useEffect, useState } from "react";

/** What has been typed. It is in memory alone, since it may be secret, and goes when the key does. */
export const KeptContext = createContext(new Map<string, unknown>());

/** A useState whose value is still there after its page has been left. */
export function useKept<Value>(name: string, initial: Value): [Value, Dispatch<SetStateAction<Value>>] {
  const kept = use(KeptContext);
  const [value, setValue] = useState((kept.get(name) as Value | undefined) ?? initial);
  useEffect(() => {
    kept.set(name, value);
  }, [kept, name, value]);
  return [value, setValue];
}
