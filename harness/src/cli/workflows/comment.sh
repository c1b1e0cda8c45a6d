#!/bin/sh
# Posts a summary on a pull request, or edits the one that it posted before: comment.sh NUMBER FILE
set -eu
id=$(gh pr view "$1" --json comments --jq '[.comments[]
  | select(.viewerDidAuthor and (.body | contains("<!-- written by heapfit -->")))
  | .url | split("-") | last] | last // empty')
if [ -n "$id" ]; then
  gh api --silent --method PATCH "repos/{owner}/{repo}/issues/comments/$id" --field "body=@$2"
else
  gh pr comment "$1" --body-file "$2"
fi
