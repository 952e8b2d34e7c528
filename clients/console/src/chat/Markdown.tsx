import { lexer, type MarkedToken, type Token } from "marked";
import { Children, type ReactNode } from "react";
import { Code } from "../ui/Code";

/** Shows a model's Markdown as elements, never as HTML. So its tags stay text, and its images are not fetched. */
export function Markdown({ text }: { text: string }) {
  return <div className="answer markdown">{render(lexer(text))}</div>;
}

// biome-ignore-start lint/correctness/useJsxKeyInIterable: toArray gives each child its position as a key
const render = (tokens: Token[] = []): ReactNode => Children.toArray((tokens as MarkedToken[]).map(element));

function element(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{render(token.tokens)}</p>;
    case "heading":
      return <h3>{render(token.tokens)}</h3>;
    case "blockquote":
      return <blockquote>{render(token.tokens)}</blockquote>;
    case "code":
      return <Code>{token.text}</Code>;
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{render(token.items)}</ol> : <ul>{render(token.items)}</ul>;
    case "list_item":
      return <li>{render(token.tokens)}</li>;
    case "table":
      return (
        <table className="figures">
          <thead>
            <tr>{Children.toArray(token.header.map((cell) => <th>{render(cell.tokens)}</th>))}</tr>
          </thead>
          <tbody>
            {Children.toArray(
              token.rows.map((row) => <tr>{Children.toArray(row.map((cell) => <td>{render(cell.tokens)}</td>))}</tr>),
            )}
          </tbody>
        </table>
      );
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
      return <strong>{render(token.tokens)}</strong>;
    case "em":
      return <em>{render(token.tokens)}</em>;
    case "del":
      return <del>{render(token.tokens)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      if (!/^https?:\/\//i.test(token.href)) return token.raw;
      return (
        <a href={token.href} title={token.href} target="_blank" rel="noreferrer">
          {render(token.tokens)}
        </a>
      );
    case "text":
      return token.tokens ? render(token.tokens) : token.text;
    case "escape":
      return token.text;
    default:
      return token.raw;
  }
}
// biome-ignore-end lint/correctness/useJsxKeyInIterable: as above
