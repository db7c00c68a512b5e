spring.profiles: {active: "a,b", group: {a: [c]}}
api: {api-key: "${key:${other:0123456789abcdef}}", cacheWriteSecured: yes}
cache.secondary_uris[0]: http://east.example
cache.allowed_proxy_host: west.example
storage.redis: {"[a.b]": {host: h, timeout: 5}, c: {cluster.nodes: ["h:1"]}}
---
spring.config.activate.on-profile: "(a | d) & !e"
spring.aerospike: {host: "a,b:1", namespace: n}
spring.codec.max-in-memory-size: 1MB
