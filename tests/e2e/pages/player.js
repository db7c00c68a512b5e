import { VASTClient } from "@dailymotion/vast-client";

window.play = async (url) => {
  const { ads } = await new VASTClient().get(url);
  return ads.map((ad) => ({
    title: ad.title,
    impressions: ad.impressionURLTemplates.map((impression) => impression.url),
    media: ad.creatives.flatMap((creative) => creative.mediaFiles.map((file) => file.fileURL)),
  }));
};
