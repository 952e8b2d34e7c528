import type { OperationVariables, TypedDocumentNode } from "@apollo/client";
import { useApolloClient, useQuery } from "@apollo/client/react";
import { useEffect, useState } from "react";
import { filter, firstValueFrom, interval, merge, throttle, timer } from "rxjs";
import { changesMade } from "./client";
import { ChangesDocument } from "./generated";

/**
 * A query that is fetched again when a deployment changes: the one with this ID, or else any.
 *
 * Only the server knows what belongs on a filtered page, so a change prompts a refetch and does not patch the
 * cache. However many changes come, that is one request at a time and two a second. The timer is for what
 * changes without notice, such as traffic.
 */
export function useLiveQuery<Data, Variables extends OperationVariables>(
  query: TypedDocumentNode<Data, Variables>,
  variables: NoInfer<Variables>,
  id?: string,
): { data: Data | undefined; stale: boolean; error: unknown } {
  const client = useApolloClient();
  const { data, previousData, error, refetch } = useQuery(query, {
    variables,
    notifyOnNetworkStatusChange: false,
  } as useQuery.Options<Data, Variables>);

  useEffect(() => {
    const changes = client.subscribe({ query: ChangesDocument, variables: { id }, fetchPolicy: "no-cache" });
    const ticks = interval(5000).pipe(filter(() => !document.hidden));
    const refresh = () => Promise.allSettled([refetch(), firstValueFrom(timer(500))]);
    const subscription = merge(changes, changesMade, ticks)
      .pipe(throttle(refresh, { trailing: true }))
      .subscribe();
    return () => subscription.unsubscribe();
  }, [client, id, refetch]);

  // What was last seen stays on the screen while the next page loads, or the server is away.
  return { data: (data ?? previousData) as Data | undefined, stale: !data, error };
}

/** A query for what changes without notice. It is fetched every few seconds, and after each change made here. */
export function usePolledQuery<Data, Variables extends OperationVariables>(
  query: TypedDocumentNode<Data, Variables>,
  variables: NoInfer<Variables>,
  seconds = 5,
): { data: Data | undefined; error: unknown } {
  const { data, previousData, error, refetch } = useQuery(query, {
    variables,
    fetchPolicy: "no-cache",
    nextFetchPolicy: "no-cache",
    notifyOnNetworkStatusChange: false,
  } as useQuery.Options<Data, Variables>);
  useRetry(error, refetch);
  useEffect(() => {
    const subscription = merge(changesMade, interval(seconds * 1000).pipe(filter(() => !document.hidden)))
      .pipe(throttle(() => Promise.allSettled([refetch()]), { trailing: true }))
      .subscribe();
    return () => subscription.unsubscribe();
  }, [seconds, refetch]);
  return { data: (data ?? previousData) as Data | undefined, error };
}

/** Tries again every few seconds for as long as there is an error. */
export function useRetry(error: unknown, retry: () => unknown): void {
  useEffect(() => {
    if (!error) return;
    const clock = setInterval(() => Promise.allSettled([retry()]), 2000);
    return () => clearInterval(clock);
  }, [error, retry]);
}

/** The time, as of the start of this minute. */
export function useMinute(): number {
  const [minute, setMinute] = useState(thisMinute);
  useEffect(() => {
    const clock = setInterval(() => setMinute(thisMinute), 1000);
    return () => clearInterval(clock);
  }, []);
  return minute;
}

function thisMinute(): number {
  return Math.floor(Date.now() / 60_000) * 60_000;
}

/** The `from` of a usage series whose last step holds this minute. Steps keep their bounds as time passes. */
export function useUsageStart(stepSeconds: number, steps: number): string {
  const step = stepSeconds * 1000;
  return new Date((Math.floor(useMinute() / step) - steps + 1) * step).toISOString();
}
