# A human task waits for a person, through any failover:
#   reprise approve RUN review --input discount=10 --comment "looks right"
name: price-change
folder: sales
description: Publish new prices once someone approves
tasks:
  - name: prepare
    command: echo "changes=42" >> "$REPRISE_OUTPUT"
  - name: review
    needs: [prepare]
    human:
      prompt: Publish ${prepare_changes} new prices?
      inputs:
        discount: {type: int, default: 0, description: Per cent off every price}
  - name: publish
    needs: [review]
    command: echo "published $prepare_changes prices, $review_discount% off"
